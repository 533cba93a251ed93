import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { promisify } from 'node:util';

/** Node, its own flags, and Pawl's program, whose first argument is always the subcommand. */
const PAWL_COMMAND = /^\S+(?: -\S+)* (?:\S*\/)?pawl(?:\.js)? ([a-z-]+)(?: |$)/;
const PAWL_SERVICE = /\/dist\/runtime\/service\/main\.js(?: |$)/;

async function commandLineOf(pid: number): Promise<string> {
  if (process.platform !== 'linux') {
    return (await promisify(execFile)('/bin/ps', ['-ww', '-o', 'args=', '-p', `${pid}`], { env: {} })).stdout.trim();
  }
  const args = (await readFile(`/proc/${pid}/cmdline`, 'utf8')).split('\0');
  return args.map((arg) => arg.replace(/\s/g, '_')).join(' ');
}

/** As in `process 1234 (pawl verify)`. It quotes no other argument, since any of them may be a secret. */
export async function describeProcess(pid: number): Promise<string> {
  const line = await commandLineOf(pid).catch(() => '');
  const subcommand = PAWL_COMMAND.exec(line)?.[1];
  if (subcommand) return `process ${pid} (pawl ${subcommand})`;
  return PAWL_SERVICE.test(line) ? `process ${pid} (Pawl's background worker)` : `process ${pid}`;
}
