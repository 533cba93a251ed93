/** Runs the chosen scenarios and prints their figures. A missed target is a figure; only a broken run exits 1. */
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { PROGRAMS, readOptions } from './options.js';
import { printTable } from './rig/figures.js';
import { PEER_VERSION } from './rig/peer.js';
import { Rig } from './rig/rig.js';

const { names, size } = readOptions();

async function runScenario(name) {
  const { default: measure } = await import(`./scenarios/${name}.js`);
  const rig = await Rig.open(size);
  try {
    printTable(await measure(rig));
  } finally {
    await rig.close();
  }
}

function runProgram(name) {
  const args = name === 'tables' ? [`${Math.ceil(size * 1_000_000)}`] : [];
  return execa(process.execPath, [fileURLToPath(new URL(`${name}.js`, import.meta.url)), ...args], {
    stdio: 'inherit',
  });
}

const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${machine}, load ${loadavg()[0].toFixed(1)}, Node ${process.versions.node}.`);
console.log(
  `The peer is the Claude Agent SDK ${PEER_VERSION}. Replies are scripted: this measures harnesses, not models.`,
);
if (size < 1) console.log(`At size ${size} the verdicts mean nothing: the targets are for size 1.`);

for (const name of names) {
  const startMs = performance.now();
  console.log(`\n## ${name}\n`);
  await (PROGRAMS.includes(name) ? runProgram(name) : runScenario(name)).catch((error) => {
    console.error(error.stack);
    process.exitCode = 1;
  });
  console.log(`\n(${Math.round((performance.now() - startMs) / 1000)} s)`);
}
