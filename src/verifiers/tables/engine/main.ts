/** The program that runs in the sandbox: `node main.js JOBS SCRATCH` prints one line of JSON for each job. */
import { readFile } from 'node:fs/promises';
import { runJob, type TableJob } from './jobs.js';

const [file = '', scratch = ''] = process.argv.slice(2);
for (const job of JSON.parse(await readFile(file, 'utf8')) as TableJob[]) {
  console.log(JSON.stringify(await runJob(job, scratch)));
}
