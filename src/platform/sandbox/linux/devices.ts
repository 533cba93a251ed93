import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** Those that bubblewrap's `--dev` takes from the host. */
const NAMES = ['null', 'zero', 'full', 'random', 'urandom', 'tty'];
const NOBODY = 65534;

/**
 * A root worker's commands own the host's devices, so `chmod 600 /dev/null` would break the machine, and a device cannot
 * be mounted read-only. They get twins that belong to nobody instead. Resolves to the arguments that mount those.
 * There are none where devices cannot be made or opened: in most containers, or on a `nodev` file system.
 */
export async function deviceArguments(folder: string): Promise<string[]> {
  if (process.getuid?.() !== 0) return [];
  const script = `mkdir "$0" && cd /dev && cp -a "$@" "$0" && cd "$0" && chown ${NOBODY}:${NOBODY} "$@" && : < zero`;
  return promisify(execFile)('/bin/sh', ['-c', script, folder, ...NAMES], { env: {} }).then(
    () => NAMES.flatMap((name) => ['--dev-bind', join(folder, name), `/dev/${name}`]),
    () => [],
  );
}
