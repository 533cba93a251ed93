interface Run<T> {
  result: Promise<T>;
  controller: AbortController;
  waiting: number;
}

/** Lets callers who want the same thing at the same time share one run. It is aborted when all of them have left. */
export class SharedRuns<T> {
  private readonly runs = new Map<string, Run<T>>();

  async join(key: string, signal: AbortSignal, start: (signal: AbortSignal) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const run = this.runs.get(key) ?? this.start(key, start);
    run.waiting++;
    return new Promise<T>((resolve, reject) => {
      const leave = () => {
        // The last to leave waits until the run is dead.
        if (--run.waiting > 0) return reject(signal.reason);
        this.runs.delete(key);
        run.controller.abort(signal.reason);
      };
      signal.addEventListener('abort', leave, { once: true });
      run.result.then(resolve, reject).finally(() => signal.removeEventListener('abort', leave));
    });
  }

  private start(key: string, start: (signal: AbortSignal) => Promise<T>): Run<T> {
    const controller = new AbortController();
    const result = start(controller.signal).finally(() => {
      if (this.runs.get(key)?.controller === controller) this.runs.delete(key);
    });
    const run = { result, controller, waiting: 0 };
    this.runs.set(key, run);
    return run;
  }
}
