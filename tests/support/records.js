/** A passing record of a scored verifier, for tests of pure logic. */
export function recordOf(score, more = {}) {
  const { status = 'passed', assurance = 'executable' } = more;
  const stage = { kind: 'command', label: 'judge', status, score, assurance, property: 'It ran.', summary: 'Ran.' };
  return {
    status,
    score,
    assurance,
    property: stage.property,
    tree: `tree-${score}`,
    verifier: { kind: 'command', id: 'one' },
    evidence: { summary: stage.summary },
    stages: [stage],
    ...more,
  };
}
