/** Renders the reference tables of docs/spec.md from the schemas. */
import { z } from 'zod';
import { specSchema } from '../../src/domain/spec/spec.js';
import { stageSchema } from '../../src/domain/spec/stages/index.js';
import { runFields } from '../../src/domain/spec/stages/kind.js';

const TYPES = { string: 'text', integer: 'whole number', boolean: '`true`, `false`', object: 'section' };

const jsonOf = (schema) => z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
const isStages = (field) => field.items?.oneOf?.[0].properties?.kind !== undefined;
const code = (value) => `\`${typeof value === 'string' ? value : JSON.stringify(value)}\``;

function typeOf(field) {
  if (isStages(field)) return 'stages';
  if (field.anyOf) return field.anyOf.map(typeOf).join(' or ');
  if (field.enum || 'const' in field) return (field.enum ?? [field.const]).map(code).join(', ');
  if (field.type === 'array') return field.items.type === 'object' ? 'list' : `list of ${typeOf(field.items)}`;
  if (field.format === 'uri') return 'URL';
  return field.pattern?.includes('ms|s|m|h|d') ? 'duration' : (TYPES[field.type] ?? field.type);
}

/** One row a key, followed by the rows of the keys inside it. */
function rowsOf({ properties = {}, required = [] }, prefix = '') {
  return Object.entries(properties).flatMap(([key, field]) => {
    const name = prefix + key;
    const isEmpty = field.default === undefined || /^(\{\}|\[\])$/.test(JSON.stringify(field.default));
    const fallback = required.includes(key) ? 'required' : isEmpty ? '' : code(field.default);
    const cells = [code(name), typeOf(field), fallback, field.description ?? ''];
    return [
      ...(field.properties && !field.description ? [] : [`| ${cells.join(' | ').replace(/(?<! )\|/g, '\\|')} |`]),
      ...rowsOf(field, `${name}.`),
      ...rowsOf(field.additionalProperties || {}, `${name}.NAME.`),
      ...rowsOf(field.items ?? {}, `${name}[].`),
    ];
  });
}

const table = (rows) => ['| Key | Type | Default | Meaning |', '|---|---|---|---|', ...rows].join('\n');

export function renderReference() {
  const { repo } = specSchema.shape;
  const inFile = specSchema.extend({ repo: repo.default('.').describe(repo.description) });
  const shared = rowsOf(jsonOf(z.object(runFields)));
  const kinds = stageSchema.options.map((option) => {
    const rows = rowsOf(jsonOf(option)).filter((row) => !row.startsWith('| `kind` ') && !shared.includes(row));
    return `### \`${option.shape.kind.value}\`\n\n${table(rows)}`;
  });
  const sections = [
    `## Keys\n\n${table(rowsOf(jsonOf(inFile)))}`,
    `## Stages\n\nEvery kind but \`review\` and \`human\` also takes these keys.\n\n${table(shared)}`,
    ...kinds,
  ];
  return `${sections.join('\n\n')}\n`;
}
