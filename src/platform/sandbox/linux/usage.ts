import { readdir, readFile, statfs } from 'node:fs/promises';
import { describeExcess, MIB, type SandboxLimits } from '../limits.js';

/**
 * Names the limit that the sandbox with this first process is over. It is measured from outside because rlimits do
 * not fit: they bind one process at a time, count memory that is only reserved, and do not hold root to a count.
 */
export async function excessOf(pid: number, limits: SandboxLimits): Promise<string | undefined> {
  const root = `/proc/${pid}/root`;
  const processes = (await readdir(`${root}/proc`).catch(() => [])).filter((name) => /^\d+$/.test(name));
  if (processes.length > limits.processes) return describeExcess('processes', limits);

  const shared = await statfs(`${root}/dev/shm`).catch(() => undefined);
  const inFilesBytes = shared ? (shared.blocks - shared.bfree) * shared.bsize : 0;
  const isOver = async (file: string, prefix: string) => {
    let [privateBytes, mappedBytes] = [0, 0];
    for (const name of processes) {
      const figures = await readFile(`${root}/proc/${name}/${file}`, 'latin1').catch(() => '');
      privateBytes += bytesOf(figures, `${prefix}Anon`);
      mappedBytes += bytesOf(figures, `${prefix}Shmem`);
    }
    // A file in /dev/shm that is also mapped is in both figures.
    return privateBytes + Math.max(mappedBytes, inFilesBytes) > limits.memoryMib * MIB;
  };
  // Resident sizes are cheap to read but count a page once for each process that shares it. Proportional ones decide.
  const over = (await isOver('status', 'Rss')) && (await isOver('smaps_rollup', 'Pss_'));
  return over ? describeExcess('memoryMib', limits) : undefined;
}

function bytesOf(figures: string, field: string): number {
  return 1024 * Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(figures)?.[1] ?? 0);
}
