/** Imports point towards `src/domain`. Each layer may import only itself and the layers before it. */
const layers = [
  ['domain'],
  ['system'],
  ['store'],
  ['git', 'sandbox', 'model', 'spec'],
  ['workspace'],
  ['verifiers', 'tools', 'delivery'],
  ['episode'],
  ['activities'],
  ['workflows'],
  ['runtime', 'report', 'audit', 'stand-in'],
  ['cli'],
];

const folders = (names) => `^src/(${names.join('|')})/`;

module.exports = {
  forbidden: [
    ...layers.slice(0, -1).map((names, index) => ({
      name: `${names.join('-')}-imports-point-inwards`,
      severity: 'error',
      from: { path: folders(names) },
      to: { path: folders(layers.slice(index + 1).flat()) },
    })),
    {
      name: 'domain-is-pure',
      severity: 'error',
      from: { path: folders(['domain']) },
      to: { pathNot: [folders(['domain']), 'node_modules/(zod|fastest-levenshtein)/'] },
    },
    {
      name: 'workflows-import-domain-and-activity-types-only',
      severity: 'error',
      from: { path: folders(['workflows']) },
      to: {
        pathNot: [folders(['domain', 'workflows']), 'node_modules/@temporalio/(workflow|common)/'],
        dependencyTypesNot: ['type-only'],
      },
    },
    {
      name: 'only-the-demo-knows-the-stand-in',
      severity: 'error',
      from: { pathNot: [folders(['stand-in']), '^src/cli/.*(demo|stand-in)'] },
      to: { path: folders(['stand-in']) },
    },
    {
      name: 'no-cycles',
      severity: 'error',
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } },
    },
  ],
  options: { doNotFollow: { path: 'node_modules' }, tsPreCompilationDeps: true },
};
