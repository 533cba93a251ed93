import { z } from 'zod';
import { modelChoiceSchema, specSchema } from '../domain/spec/spec.js';
import { stageSchema } from '../domain/spec/stages/index.js';
import { listPresets, type Preset } from './presets.js';

type JsonSchema = z.core.JSONSchema.JSONSchema;

const TEXT: JsonSchema = { type: 'string' };

/** The JSON Schema of a spec file as people write it, shorthands included, for editors. */
export async function specJsonSchema(): Promise<JsonSchema> {
  const presets = await listPresets();
  const convert = (schema: z.ZodType) => {
    const { $schema: _, ...json } = z.toJSONSchema(schema, { io: 'input', target: 'draft-7', unrepresentable: 'any' });
    return withShorthands(json);
  };
  const { properties = {}, ...spec } = convert(specSchema.omit({ specFile: true }));
  const replace = (key: string, ...anyOf: JsonSchema[]) => {
    properties[key] = { description: (properties[key] as JsonSchema).description, anyOf: [...anyOf, { type: 'null' }] };
  };
  const stage = { $ref: '#/definitions/stage' };
  const model = { anyOf: [TEXT, convert(modelChoiceSchema)] };
  replace('verifier', stage, { type: 'array', items: stage, minItems: 1 });
  replace('finalCheck', stage, { type: 'array', items: stage, minItems: 1 });
  replace('setup', TEXT, { type: 'array', items: TEXT });
  replace('models', TEXT, { type: 'object', additionalProperties: model });
  replace('preset', ...presets.map(({ name, description }) => ({ const: name, description })));
  const kinds = stageSchema.options.map((option) => {
    const json = convert(option);
    const supplied = suppliedKeys(option.shape.kind.value, presets);
    return { ...json, required: json.required?.filter((key) => !supplied.includes(key)) };
  });
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'Pawl spec',
    ...spec,
    properties: { $schema: TEXT, ...properties },
    required: ['goal'],
    anyOf: [{ required: ['verifier'] }, { required: ['preset'] }],
    definitions: { stage: { anyOf: [TEXT, ...kinds] } },
  };
}

/** The keys of a stage that a spec may leave to a preset. */
function suppliedKeys(kind: string, presets: Preset[]): string[] {
  const keys = presets.flatMap(({ stages, lastStage }) =>
    Object.keys({ ...stages[kind], ...(lastStage?.kind === kind && lastStage) }),
  );
  return kind === 'command' ? ['kind', ...keys] : keys;
}

/** Allows a lone value for a list, and no value for a section or a list that can be left out. */
function withShorthands(schema: JsonSchema, optional = false): JsonSchema {
  const { description, default: fallback, ...full } = schema;
  const forms = [full];
  if (full.properties) {
    full.properties = Object.fromEntries(
      Object.entries(full.properties).map(([key, field]) => [
        key,
        withShorthands(field as JsonSchema, !full.required?.includes(key)),
      ]),
    );
  }
  if (typeof full.additionalProperties === 'object')
    full.additionalProperties = withShorthands(full.additionalProperties);
  if (full.type === 'array') {
    full.items = withShorthands(full.items as JsonSchema);
    forms.push(full.items);
  }
  if (optional && (full.type === 'array' || full.type === 'object')) forms.push({ type: 'null' });
  return { description, default: fallback, ...(forms.length > 1 ? { anyOf: forms } : full) };
}
