/** The program that runs in the sandbox: `node main.js JOBS SCRATCH` prints one line of JSON for each job. */
import { readFile } from 'node:fs/promises';
import { type Job, runJob } from './jobs.js';

const [file = '', scratch = ''] = process.argv.slice(2);
for (const job of JSON.parse(await readFile(file, 'utf8')) as Job[]) {
  console.log(JSON.stringify(await runJob(job, scratch)));
}
