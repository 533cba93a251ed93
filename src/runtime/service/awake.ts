import { type ChildProcess, spawn } from 'node:child_process';

/** Each holds its lock while `cat` runs, which is until its input closes: at the latest, when this process dies. */
const [INHIBITOR, ...ARGUMENTS] =
  process.platform === 'darwin'
    ? (['caffeinate', '-i', 'cat'] as const)
    : (['systemd-inhibit', '--what=idle:sleep', '--who=Pawl', '--why=An episode is running', 'cat'] as const);

/** A switch that keeps the machine from falling asleep. A machine without the program has no such sleep. */
export function sleepInhibitor(env: NodeJS.ProcessEnv): (awake: boolean) => void {
  let holder: ChildProcess | undefined;
  return (awake) => {
    if (awake) {
      holder ??= spawn(INHIBITOR, ARGUMENTS, { env: { PATH: env.PATH }, stdio: ['pipe', 'ignore', 'ignore'] }).on(
        'error',
        () => {},
      );
    } else {
      holder?.stdin?.destroy();
      holder = undefined;
    }
  };
}
