import { spawn } from 'node:child_process';
import { BadInput } from '../../domain/common/errors.js';
import { clipMiddle } from '../../domain/common/text.js';
import { signalProcess } from '../system/processes.js';
import { withoutCredentials } from './address.js';

export const MINUTE_MS = 60_000;
const DEFAULT_TIMEOUT_MS = 30 * MINUTE_MS;
const MAX_STDERR_BYTES = 2000;

export interface ProgramOptions {
  env: NodeJS.ProcessEnv;
  input?: string | Buffer;
  /** A file descriptor that takes the output. */
  outputTo?: number;
  /** The program is ended once it has printed more than this, which is no failure. */
  maxOutputBytes?: number;
  timeoutMs?: number;
  signal?: AbortSignal;
}

/** `reason` is the program's own complaint, fit to show. */
export class ProgramFailed extends Error {
  override readonly name = 'ProgramFailed';

  constructor(
    program: string,
    readonly reason: string,
    readonly code: number | null,
    readonly stdout: Buffer,
  ) {
    super(`${program} failed: ${reason}`);
  }
}

/**
 * Runs one of Pawl's own helper programs and resolves, with its output, only once it has ended. It gets a session of
 * its own: with no terminal it cannot prompt, and a time-out ends its children (ssh, say) too.
 */
export function run(program: string, args: string[], options: ProgramOptions): Promise<Buffer> {
  const { env, signal, maxOutputBytes = Infinity, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const child = spawn(program, args, { env, detached: true, stdio: ['pipe', options.outputTo ?? 'pipe', 'pipe'] });
    const chunks: Buffer[] = [];
    let outputBytes = 0;
    let stderr = '';
    const kill = () => {
      child.stdout?.destroy();
      child.stderr?.destroy();
      if (child.pid) signalProcess(-child.pid, 'SIGKILL');
    };
    const timer = setTimeout(() => {
      stderr += `\nThere was no answer within ${timeoutMs / 1000} s.`;
      kill();
    }, timeoutMs);
    signal?.addEventListener('abort', kill);

    child.stdin?.on('error', () => {}).end(options.input);
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      stderr = (stderr + text).slice(-10 * MAX_STDERR_BYTES);
    });
    child.stdout?.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      outputBytes += chunk.length;
      if (outputBytes > maxOutputBytes) kill();
    });
    child.on('error', (error: NodeJS.ErrnoException) => {
      const notInstalled = error.code === 'ENOENT';
      reject(notInstalled ? new BadInput(`Pawl needs ${program}, which is not on PATH. Install it.`) : error);
    });
    child.on('close', (code) => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', kill);
      const output = Buffer.concat(chunks);
      if (signal?.aborted) return reject(signal.reason);
      if (code === 0 || outputBytes > maxOutputBytes) return resolve(output);
      reject(new ProgramFailed(program, clipMiddle(withoutCredentials(stderr.trim()), MAX_STDERR_BYTES), code, output));
    });
  });
}

/** The result of `attempt`, or the failure of the program behind it. Other errors are thrown. */
export async function orFailure<T>(attempt: Promise<T>): Promise<T | ProgramFailed> {
  try {
    return await attempt;
  } catch (error) {
    if (error instanceof ProgramFailed) return error;
    throw error;
  }
}

/** The fields of output that git wrote with `-z`. */
export function fieldsOf(output: Buffer, encoding: BufferEncoding = 'utf8'): string[] {
  return output.toString(encoding).split('\0').slice(0, -1);
}

export function lineOf(output: Buffer): string {
  return output.toString().trim();
}
