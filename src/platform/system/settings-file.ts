import { readFile } from 'node:fs/promises';
import { parse } from 'yaml';
import { z } from 'zod';
import { BadInput, messageOf } from '../../domain/common/errors.js';

/** A worker's settings in YAML or JSON. `what` names them in errors, such as "the policy". */
export async function readSettingsFile<Schema extends z.ZodType>(file: string, what: string, schema: Schema) {
  let document: unknown;
  try {
    // Pretty errors quote the line, which may hold a secret that was pasted there by mistake.
    document = parse(await readFile(file, 'utf8'), { prettyErrors: false });
  } catch (error) {
    throw new BadInput(`Cannot read ${what} in ${file}: ${messageOf(error)}`);
  }
  const parsed = schema.safeParse(document ?? {});
  if (!parsed.success) throw new BadInput(`Fix ${what} in ${file}:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}
