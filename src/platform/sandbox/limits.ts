import { availableParallelism, totalmem } from 'node:os';
import { BadInput } from '../../domain/common/errors.js';

export const MIB = 2 ** 20;

const LIMITS = {
  // Commands mostly wait for disks, timers and servers, so more of them than cores can overlap.
  commands: { variable: 'PAWL_MAX_COMMANDS', standard: Math.max(8, 2 * availableParallelism()) },
  processes: { variable: 'PAWL_MAX_PROCESSES', standard: 2048 },
  memoryMib: {
    variable: 'PAWL_MAX_MEMORY_MIB',
    standard: Math.floor((0.75 * Math.min(totalmem(), process.constrainedMemory() || Infinity)) / MIB),
  },
  fileMib: { variable: 'PAWL_MAX_FILE_MIB', standard: 32 * 1024 },
  outputMib: { variable: 'PAWL_MAX_OUTPUT_MIB', standard: 1024 },
  serviceSeconds: { variable: 'PAWL_MAX_SERVICE_SECONDS', standard: 120 },
};

export type SandboxLimits = Record<keyof typeof LIMITS, number>;

export function readLimits(env: NodeJS.ProcessEnv): SandboxLimits {
  const entries = Object.entries(LIMITS).map(([name, { variable, standard }]) => {
    const text = env[variable]?.trim();
    if (text && !/^[1-9]\d{0,8}$/.test(text)) {
      throw new BadInput(`${variable} is "${text}". Set it to a whole number above 0, or unset it for ${standard}.`);
    }
    return [name, text ? Number(text) : standard];
  });
  return Object.fromEntries(entries);
}

export function describeExcess(name: Exclude<keyof SandboxLimits, 'commands'>, limits: SandboxLimits): string {
  const excess = {
    processes: `it had more than ${limits.processes} processes`,
    memoryMib: `it used more than ${limits.memoryMib} MiB of memory`,
    fileMib: `it wrote a file of more than ${limits.fileMib} MiB`,
    outputMib: `it printed more than ${limits.outputMib} MiB`,
    serviceSeconds: `a service was not ready after ${limits.serviceSeconds} s`,
  };
  return `${excess[name]} (${LIMITS[name].variable} on the worker sets this limit)`;
}
