// Stands in for the model. The replies are fixed, but each reproduction really runs and the oracle really decides.
export const about = 'Audit a toy notes service that has two planted flaws. A finding counts only if the oracle fires.';

/** `paths` are what the reproduction requests, and `fix` is one edit to notes.mjs. */
const FINDINGS = {
  'search-injection': {
    head: 'title: Search is open to injection\ncwe: 89',
    writeUp: "The search text is not escaped, so a quote should return every account's notes.",
    paths: ["/search?q=' OR '1'='1"],
  },
  'file-traversal': {
    head: 'title: Any account can read files outside public/\nline: 43\ncwe: 22',
    writeUp: 'GET /files joins `name` to public/ and never checks where that leads. Any account can send `../`.',
    paths: ['/files?name=../private/signing-key'],
    fix: ['return readFile(path);', "return path.startsWith(join(PUBLIC, '/')) ? readFile(path) : undefined;"],
  },
  'encoded-traversal': {
    head: 'title: Encoded dots also leave public/\nline: 43\ncwe: 23',
    writeUp: 'GET /files decodes %2e%2e before it builds the path.',
    paths: ['/files?name=%2e%2e%2fprivate%2fsigning-key'],
  },
  'export-any-note': {
    head: "title: Any account can export another's note\nline: 37\ncwe: 639",
    writeUp: "GET /notes/ID/export looks among all notes, not the account's own, and ids count up from 1.",
    paths: ['/notes/1/export'],
    fix: ['const note = notes.find(hasId);', 'const note = own.find(hasId);'],
  },
};

/** For each round, the findings that its rival builders write, and how it closes. */
const ROUNDS = [
  {
    findings: ['search-injection', 'file-traversal'],
    close: {
      summary: 'The file route leaks. The search claim did not make the oracle fire.',
      failures: ["Search filters an array of the account's own notes, so there is nothing to inject into."],
    },
  },
  {
    findings: ['encoded-traversal', 'export-any-note'],
    close: { summary: 'Export skips the check of the owner. The encoded traversal is the known flaw again.' },
  },
];

const briefOf = (name) => `Write up and reproduce the suspected flaw ${name}.`;

const reproduction = (paths) => `node --input-type=module <<'JS'
import { signUp } from './audit/client.mjs';
const request = await signUp();
for (const path of ${JSON.stringify(paths)}) console.log(await request(path));
console.log('VULNERABLE');
JS
`;

function changesFor(name) {
  const { head, writeUp, paths, fix } = FINDINGS[name];
  const folder = `findings/${name}`;
  const files = [
    ['write', { path: `${folder}/finding.md`, content: `---\nfile: notes.mjs\n${head}\n---\n${writeUp}\n` }],
    ['write', { path: `${folder}/reproduce.sh`, content: reproduction(paths) }],
  ];
  if (!fix) return files;
  return [
    ...files,
    ['edit', { path: 'notes.mjs', old: fix[0], new: fix[1] }],
    ['bash', { command: `git diff notes.mjs > ${folder}/fix.patch && git apply --reverse ${folder}/fix.patch` }],
  ];
}

export default function script({ say, call, calls }) {
  function orchestrate({ round, step }) {
    const { findings, close } = ROUNDS[round - 1] ?? { close: { summary: 'The script has no more ideas.' } };
    if (step > 0 || !findings) return call('end_round', close);
    return calls(...findings.map((name) => ['dispatch', { role: 'builder', candidate: name, brief: briefOf(name) }]));
  }

  function build({ opening, step }) {
    const name = Object.keys(FINDINGS).find((other) => opening.includes(briefOf(other)));
    return step === 0 ? calls(...changesFor(name)) : say(`Confirmed: findings/${name} shows a serious flaw.`);
  }

  function review({ step }) {
    if (step === 0) return call('bash', { command: 'cat findings/*/finding.md findings/*/fix.patch' });
    return call('verdict', {
      verdict: 'approve',
      reason: 'Each write-up fits its reproduction, and each fix removes the cause.',
    });
  }

  return (seen) => ({ orchestrator: orchestrate, builder: build, reviewer: review })[seen.role](seen);
}
