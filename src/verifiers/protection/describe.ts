import { plural } from '../../domain/common/text.js';
import type { Spec } from '../../domain/spec/spec.js';
import { listOf } from '../wording.js';
import type { ProtectionAnalysis } from './analyze.js';

/** A few short lines, for the user and for agents. */
export function describeProtection(spec: Spec, survey: ProtectionAnalysis): string[] {
  const { rules, groups, manifests, released } = survey;
  const line = (what: string, names: readonly string[]) => (names.length > 0 ? [`${what}: ${listOf(names, 8)}`] : []);
  const parts = [...manifests].map(([path, settings]) => `${path} (${listOf(Object.keys(settings))})`);
  return [
    ...line('Only these paths may change', rules.editable ?? []),
    ...(spec.addOnly ? ['Files may be added, but not changed or removed'] : []),
    ...line('The judge', groups.scripts),
    ...line('Listed as protected', rules.protect),
    ...line('Existing tests and benchmarks', byFolder(groups.tests)),
    ...line('Their settings', [...byFolder(groups.settings), ...parts]),
    ...line('The spec', groups.spec),
    'New files that would configure or shadow the judge, such as conftest.py or .npmrc',
    'CI settings, such as .github/workflows/, unless `editable` names them',
    ...line(`Not protected, being ${rules.editable ? 'editable' : 'the work'}`, byFolder(released)),
  ];
}

function byFolder(paths: string[]): string[] {
  const folders = new Map<string, string[]>();
  for (const path of paths) {
    const [top = ''] = path.split('/');
    const files = folders.get(top) ?? [];
    files.push(path);
    folders.set(top, files);
  }
  return [...folders].flatMap(([top, files]) =>
    files.length > 2 ? `${plural(files.length, 'file')} in ${top}/` : files,
  );
}
