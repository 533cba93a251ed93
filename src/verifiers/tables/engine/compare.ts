import { oneLine, plural } from '../../../domain/text.js';
import { type Cell, cellOf, type Kind, kindOf, type Tolerance } from './cells.js';
import { count, type Database, numbers } from './database.js';
import { differencesInAnyOrder, differencesInOrder, type Field, surplus } from './rows.js';
import { type Column, findColumn, openSource, reading, type Source, Unreadable } from './source.js';

export interface Rules {
  ordered?: boolean;
  columns?: string[];
  tolerance?: number;
}

export interface Expected {
  source: Source;
  columns: (Column & { kind: Kind })[];
  rows: number;
}

const DEFAULT_TOLERANCE = 1e-6;
/** Allows for the rounding of large sums, and for 1.01 - 1 being a little more than 0.01. */
const RELATIVE_TOLERANCE = 1e-12;
const MAX_LISTED = 8;

/** Throws `Unreadable` if the file cannot serve as the expected table. */
export function readExpected(db: Database, path: string, { columns: names }: Rules): Promise<Expected> {
  return reading(async () => {
    const source = await openSource(db, path);
    if (source.csv) {
      await db.run(`CREATE OR REPLACE TABLE expected_text AS FROM ${source.from}`);
      source.from = 'expected_text';
    }
    const columns = [];
    for (const name of names ?? source.columns.map((column) => column.name)) {
      const column = findColumn(source, name);
      if (!column) throw new Unreadable(`it has no column "${name}"`);
      columns.push({ ...column, kind: await kindOf(db, source, column) });
    }
    return { source, columns, rows: await count(db, source.from) };
  });
}

/**
 * What is wrong with the table at `path`, or undefined if it matches. Throws `Unreadable` if it is no table.
 * The answer is made of fixed words, column names and counts. No value of either table reaches it.
 */
export async function compareTable(
  db: Database,
  expected: Expected,
  path: string,
  rules: Rules,
): Promise<string | undefined> {
  const actual = await openSource(db, path);
  const found = expected.columns.flatMap(({ name }) => findColumn(actual, name) ?? []);
  const wrongColumns = describeColumns(expected, actual, found, rules);
  if (wrongColumns) return wrongColumns;

  const absolute = rules.tolerance ?? DEFAULT_TOLERANCE;
  const tolerance = { absolute, relative: absolute > 0 ? RELATIVE_TOLERANCE : 0 };
  const emptyIsNull = expected.source.csv || actual.csv;
  const cells = (source: Source, columns: Column[]) =>
    expected.columns.map(({ kind }, i) => cellOf(source, columns[i] as Column, { kind, tolerance, emptyIsNull }));
  // A small file can unpack into any number of rows.
  const maxRows = expected.rows * 2 + 100_000;
  const fields = await load(db, 'expected', expected.source, cells(expected.source, expected.columns), maxRows);
  await load(db, 'actual', actual, cells(actual, found), maxRows + 1);

  const rows = await dropPadding(db);
  if (rows.loaded > maxRows) return `Has more than ${plural(maxRows, 'row')}; expected ${rows.expected}.`;
  if (rows.actual !== rows.expected) {
    return `Has ${plural(rows.actual, 'row')}; expected ${rows.expected}. ${await describeSurplus(db, fields)}`.trim();
  }
  return describeValues(db, expected, fields, tolerance, rules);
}

function list(items: string[], separator: string): string {
  const more = items.length - MAX_LISTED;
  return [...items.slice(0, MAX_LISTED), ...(more > 0 ? [`and ${more} more`] : [])].join(separator);
}

const quoted = ({ name }: Column) => `"${oneLine(name, 80)}"`;

function describeColumns(expected: Expected, actual: Source, found: Column[], rules: Rules): string | undefined {
  // In a file without a header, the names would be values.
  if (found.length === 0 && expected.source.csv && !rules.columns) {
    return `Has none of the ${plural(expected.columns.length, 'expected column')}. In both files, the first line must name the columns.`;
  }
  const faults = Object.entries({
    Missing: expected.columns.filter(({ name }) => !findColumn(actual, name)),
    Unexpected: rules.columns ? [] : actual.columns.filter((column) => !found.includes(column)),
  }).filter(([, columns]) => columns.length > 0);
  const sentences = faults.map(
    ([fault, columns]) => `${fault} ${columns.length > 1 ? 'columns' : 'column'}: ${list(columns.map(quoted), ', ')}.`,
  );
  return sentences.join(' ') || undefined;
}

async function load(db: Database, table: string, source: Source, cells: Cell[], maxRows: number): Promise<Field[]> {
  const selected = cells.flatMap(({ exact, near }, i) => [`${exact} AS h${i}`, ...(near ? [`${near} AS v${i}`] : [])]);
  const blank = source.csv ? source.columns.map(({ sql }) => `${sql} IS NULL`).join(' AND ') : 'false';
  await db.run(
    `CREATE OR REPLACE TABLE ${table} AS SELECT ${selected}, ${blank} AS blank FROM ${source.from} LIMIT ${maxRows}`,
  );
  return cells.map(({ near }, i) => ({ exact: `h${i}`, near: near && `v${i}` }));
}

/**
 * Empty rows at the end of a CSV file are a spreadsheet's padding or rows of NULLs, and nothing tells which.
 * So they count only as far as the other table has rows to set against them.
 */
async function dropPadding(db: Database) {
  const measure = async (table: string) => {
    const [all = 0, filled = 0] = await numbers(
      db,
      `SELECT count(*), coalesce(max(rowid) FILTER (WHERE NOT blank) + 1, 0) FROM ${table}`,
    );
    return { table, all, filled };
  };
  const sides = [await measure('expected'), await measure('actual')] as const;
  const wanted = Math.max(...sides.map(({ filled }) => filled));
  for (const { table, all } of sides) if (all > wanted) await db.run(`DELETE FROM ${table} WHERE rowid >= ${wanted}`);
  return { expected: Math.min(sides[0].all, wanted), actual: Math.min(sides[1].all, wanted), loaded: sides[1].all };
}

async function describeSurplus(db: Database, fields: Field[]): Promise<string> {
  if (fields.every(({ near }) => near)) return '';
  const exact = fields.flatMap((field) => (field.near ? [] : [field.exact]));
  const { missing, unexpected } = await surplus(db, exact);
  const basis = exact.length < fields.length ? 'Fractional columns aside, ' : 'In all, ';
  return `${basis}it lacks ${plural(missing, 'expected row')} and has ${plural(unexpected, 'other row')}.`;
}

async function describeValues(db: Database, expected: Expected, fields: Field[], tolerance: Tolerance, rules: Rules) {
  const inOrder = rules.ordered ? await differencesInOrder(db, fields, tolerance) : undefined;
  if (inOrder && !inOrder.some(Boolean)) return undefined;
  const { byField, mixed } = await differencesInAnyOrder(db, fields, tolerance);
  const faults = expected.columns.flatMap((column, i) =>
    byField[i] ? [`Column ${quoted(column)} (${column.kind}) differs in ${plural(byField[i], 'row')}`] : [],
  );
  if (faults.length > 0) return `${list(faults, '. ')}.`;
  if (mixed > 0) return `Each column has the right values, but they are combined wrongly in ${plural(mixed, 'row')}.`;
  return inOrder && 'Has the right rows in the wrong order.';
}
