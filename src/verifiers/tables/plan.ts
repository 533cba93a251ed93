import { readFile } from 'node:fs/promises';
import { dirname, join, posix } from 'node:path';
import { z } from 'zod';
import { BadInput } from '../../domain/common/errors.js';
import type { StageOf } from '../../domain/spec/stages/index.js';
import { splitTable } from '../../domain/spec/stages/tables.js';
import { plainStat } from '../plain-files.js';
import type { ComparisonRules } from './engine/compare.js';
import type { TableFile } from './engine/jobs.js';
import type { SpiderRules } from './engine/spider.js';

/** One table to compare. A case passes if all its checks do. */
export interface TableCheck {
  caseName: string;
  /** Relative to the working copy. */
  actual: TableFile;
  /** Relative to the held-out folder. */
  expected: TableFile;
  rules: ComparisonRules;
  spider?: SpiderRules;
}

type Stage = StageOf<'tables'>;

const spiderLine = z.object({
  evaluation: z.object({
    func: z.literal('duckdb_match').optional(),
    parameters: z
      .object({
        gold: z.string(),
        condition_tabs: z.array(z.string()).min(1),
        condition_cols: z.array(z.array(z.int())).nullish(),
        ignore_orders: z.array(z.boolean()).nullish(),
      })
      .refine(
        ({ condition_tabs: tables, condition_cols, ignore_orders }) =>
          [condition_cols, ignore_orders].every((list) => !list || list.length === tables.length),
        'condition_cols and ignore_orders need one entry for each of condition_tabs',
      ),
  }),
});

/** Throws `BadInput` if the held-out folder lacks something that the stage names. */
export async function planChecks(stage: Stage, heldOut: string): Promise<TableCheck[]> {
  const checks: TableCheck[] = stage.cases.map(({ name, actual, expected, ...rules }) => ({
    caseName: name,
    actual: splitTable(actual),
    expected: splitTable(expected),
    rules,
  }));
  if (stage.spider2) checks.push(...(await spiderChecks(stage.spider2, heldOut)));
  for (const { expected } of checks) await requireFile(heldOut, expected.path);
  return checks;
}

async function requireFile(heldOut: string, path: string): Promise<void> {
  if ((await plainStat(heldOut, path))?.isFile()) return;
  throw new BadInput(`\`heldOut\` has no file ${path}. Add it, or correct the name.`);
}

/** The benchmark keeps each gold database in a folder named after its instance, beside the evaluation file. */
async function spiderChecks(
  { file, instances }: NonNullable<Stage['spider2']>,
  heldOut: string,
): Promise<TableCheck[]> {
  await requireFile(heldOut, file);
  const lines = new TextDecoder().decode(await readFile(join(heldOut, file))).split('\n');
  const entries = lines.map((line, i) => {
    try {
      return line.trim() ? (JSON.parse(line) as { instance_id?: unknown } | null) : null;
    } catch {
      throw new BadInput(`Line ${i + 1} of ${file} is not JSON. Each line must hold one instance.`);
    }
  });
  return Object.entries(instances).flatMap(([id, database]) => {
    const entry = entries.findLast((other) => other?.instance_id === id);
    if (!entry) throw new BadInput(`${file} has no instance "${id}". Correct \`spider2.instances\`.`);
    const { data, error } = spiderLine.safeParse(entry);
    if (error) throw new BadInput(`Correct the instance "${id}" in ${file}:\n${z.prettifyError(error)}`);
    const { gold, condition_tabs, condition_cols, ignore_orders } = data.evaluation.parameters;
    return condition_tabs.map((table, i) => ({
      caseName: id,
      // The benchmark looks in no other schema.
      actual: { path: database, table: table.includes('.') ? table : `main.${table}` },
      expected: { path: posix.join(dirname(file), id, gold), table },
      rules: {},
      spider: { columnIndices: condition_cols?.[i] ?? [], ignoreOrder: ignore_orders?.[i] ?? false },
    }));
  });
}
