/** Under `npm start`, one Ctrl-C arrives twice: from the terminal, and from npm. */
const ECHO_MS = 500;

/** Aborts at the first of these signals. A later one has its usual effect, and ends the process at once. */
export function abortOn(...names: NodeJS.Signals[]): { signal: AbortSignal; forget(): void } {
  const controller = new AbortController();
  const forget = () => {
    for (const name of names) process.off(name, abort);
  };
  const abort = () => {
    setTimeout(forget, ECHO_MS).unref();
    controller.abort();
  };
  for (const name of names) process.on(name, abort);
  return { signal: controller.signal, forget };
}

export function abortOnShutdown(): AbortSignal {
  return abortOn('SIGINT', 'SIGTERM', 'SIGHUP').signal;
}
