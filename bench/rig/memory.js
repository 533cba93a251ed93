import { readdirSync, readFileSync } from 'node:fs';

/** Empty for a process that has just ended. */
function readProc(path) {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return '';
    throw error;
  }
}

/** The proportional set size of a process and all below it: a page that several share is counted once. */
export function pssMib(root) {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  const parents = new Map(pids.map((pid) => [pid, /^PPid:\s+(\d+)/m.exec(readProc(`${pid}/status`))?.[1]]));
  const isBelow = (pid) => pid !== undefined && (pid === `${root}` || isBelow(parents.get(pid)));
  const kibOf = (pid) => Number(/^Pss:\s+(\d+)/m.exec(readProc(`${pid}/smaps_rollup`))?.[1] ?? 0);
  return pids.filter(isBelow).reduce((sum, pid) => sum + kibOf(pid), 0) / 1024;
}
