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

/**
 * The memory of a process and all below it, in MiB. A page that several share counts once in `proportional`, and for
 * each of them in `resident`, as in `ps`.
 */
export function memoryOf(root) {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name));
  const parents = new Map(pids.map((pid) => [pid, /^PPid:\s+(\d+)/m.exec(readProc(`${pid}/status`))?.[1]]));
  const isBelow = (pid) => pid !== undefined && (pid === `${root}` || isBelow(parents.get(pid)));
  const rollups = pids.filter(isBelow).map((pid) => readProc(`${pid}/smaps_rollup`));
  const mibOf = (field) => rollups.reduce((sum, text) => sum + Number(field.exec(text)?.[1] ?? 0), 0) / 1024;
  return { proportional: mibOf(/^Pss:\s+(\d+)/m), resident: mibOf(/^Rss:\s+(\d+)/m) };
}
