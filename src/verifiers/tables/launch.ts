import { existsSync } from 'node:fs';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { join, sep } from 'node:path';
import { z } from 'zod';
import { BadInput } from '../../domain/errors.js';
import { packagePath } from '../../paths.js';
import { type CommandResult, describeExit, succeeded } from '../../sandbox/index.js';
import type { Answer, Job } from './engine/jobs.js';

const DUCKDB = '@duckdb/node-api';
const MAX_FILE_KIB = 4 * 2 ** 20;

const answerSchema = z.object({ problem: z.string(), broken: z.string(), secret: z.string() }).partial();

/** What the engine needs of the sandbox that it runs in. */
interface Launch {
  script: string;
  env: Record<string, string>;
  readable: string[];
  writable: string[];
  timeoutMs: number;
  onStdoutLine(line: string): void;
}

interface Run {
  /** One for each job, in order, as far as the engine got. */
  answers: Answer[];
  /** If it did not finish: how it ended, to complete "The comparison ...". */
  stopped?: string;
  output: string;
}

export interface Engine {
  /** The engine may write to `dir`. */
  run(jobs: Job[], dir: string, start: (command: Launch) => Promise<CommandResult>): Promise<Run>;
}

/** The folder of packages that holds DuckDB. Finding it does not load it. */
function findPackages(): string {
  try {
    const entry = createRequire(import.meta.url).resolve(DUCKDB);
    return entry.slice(0, entry.indexOf(`${sep}node_modules${sep}`) + `${sep}node_modules`.length);
  } catch {
    throw new BadInput(
      `A \`tables\` stage needs DuckDB. Install it: npm install --no-save --omit=dev --prefix "${packagePath('')}" ${DUCKDB}`,
    );
  }
}

/** The engine is `engine/main.ts`, compiled. Its sandbox shows Pawl's code, but not the examples with their answers. */
export function findEngine(scratch: string, timeoutMs: number): Engine {
  const own = ['dist', 'package.json', 'node_modules'].map(packagePath).filter(existsSync);
  const programs = [process.execPath, findPackages(), ...own];
  return {
    async run(jobs, dir, start) {
      const file = join(await mkdtemp(join(scratch, 'jobs-')), 'jobs.json');
      await writeFile(file, JSON.stringify(jobs));
      const answers: Answer[] = [];
      const result = await start({
        script: `ulimit -f ${MAX_FILE_KIB}; exec "$NODE" "$ENGINE" "$JOBS" "$SCRATCH"`,
        env: {
          NODE: process.execPath,
          ENGINE: packagePath('dist/verifiers/tables/engine/main.js'),
          JOBS: file,
          SCRATCH: dir,
        },
        readable: [...programs, file],
        writable: [dir],
        timeoutMs,
        onStdoutLine: (line) => answers.length < jobs.length && answers.push(parseAnswer(line)),
      });
      const finished = succeeded(result) && answers.length === jobs.length;
      return { answers, stopped: finished ? undefined : describeExit(result.exit), output: result.output };
    },
  };
}

/** A candidate's view runs in the process that prints these lines, so nothing is taken for granted. */
function parseAnswer(line: string): Answer {
  try {
    return answerSchema.parse(JSON.parse(line));
  } catch {
    return { problem: 'Cannot be read.' };
  }
}
