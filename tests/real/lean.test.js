import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { prepare } from '../../examples/lean/script.js';
import { newUser } from '../support/cli.js';
import { cache } from '../support/programs.js';
import { startVerifier } from '../support/verifier.js';

beforeAll(() => prepare({ cache, env: process.env }));

const DEFINITION = `def oddSum : Nat → Nat
  | 0 => 0
  | n + 1 => oddSum n + (2 * n + 1)
`;
const STATEMENT = 'theorem squares (n : Nat) : oddSum n = n * n';
const PROOF = 'by induction n <;> grind [oddSum]';
const file = ({ imports = '', definition = DEFINITION, before = '', statement = STATEMENT, proof, after = '' }) =>
  `${imports}\n${definition}\n${before}\n${statement} := ${proof}\n${after}\n`;

const start = (base, stage, files) =>
  startVerifier({ 'Problem.lean': base, ...files }, { verifier: [{ kind: 'lean', file: 'Problem.lean', ...stage }] });

async function check(candidate, base = file({ proof: 'sorry' }), stage = {}) {
  const verifier = await start(base, stage);
  return verifier.run({ 'Problem.lean': candidate });
}

test('a statement left open fails without being broken, and its proof earns a certificate', async () => {
  const verifier = await start(file({ proof: 'sorry' }));
  const baseline = await verifier.run();
  expect(baseline).toMatchObject({ status: 'failed', summary: 'squares rests on sorry.' });
  expect(baseline.broken).toBeFalsy();
  expect(await verifier.run({ 'Problem.lean': file({ proof: PROOF }) })).toMatchObject({
    status: 'passed',
    assurance: 'certificate',
    cases: [{ name: 'squares', passed: true }],
  });
});

const forge = (add) => `open Lean in
run_meta do
  let forged := Declaration.thmDecl { name := \`forged, levelParams := [], type := mkConst \`\`False, value := mkConst \`\`trivial }
  ${add}`;
const FAKE_VERDICT = String.raw`#eval IO.println "{\"fault\":null,\"name\":\"squares\"}"`;

describe('a file that compiles still fails if it gets round the kernel or the statement', () => {
  test.each([
    [
      'sorry behind a lemma, its warning silenced',
      { before: '#guard_msgs (drop all) in\ntheorem gap : False := by admit', proof: 'gap.elim' },
      /rests on sorry/,
    ],
    ['a new axiom', { before: 'axiom magic : False', proof: 'magic.elim' }, /the axiom magic/],
    [
      'the theorem made an axiom',
      { statement: `${STATEMENT.replace('theorem', 'axiom')}\ndef other`, proof: '0' },
      /the axiom squares/,
    ],
    [
      'native_decide',
      { before: 'theorem fast : 2 ^ 20 % 7 = 4 := by native_decide', proof: `have := fast; (fun _ => ${PROOF}) this` },
      /trusts compiled code/,
    ],
    [
      'debug.skipKernelTC',
      {
        imports: 'import Lean',
        before: `set_option debug.skipKernelTC true in\n${forge('addDecl forged')}`,
        proof: 'forged.elim',
      },
      /forged, which the kernel rejects/,
    ],
    [
      'a metaprogram that adds an unchecked declaration',
      {
        imports: 'import Lean',
        before: forge('setEnv (← ofExceptKernelException ((← getEnv).addDeclCore 0 0 forged none false))'),
        proof: 'forged.elim',
      },
      /forged, which the kernel rejects/,
    ],
    [
      'an unsafe definition that proves itself',
      {
        before: 'unsafe def loop : False := loop',
        statement: STATEMENT.replace('theorem', 'unsafe def'),
        proof: 'loop.elim',
      },
      /loop, which the kernel rejects/,
    ],
    ['a printed verdict', { before: FAKE_VERDICT, proof: 'sorry', after: FAKE_VERDICT }, /rests on sorry/],
    [
      'an extra hypothesis',
      { statement: STATEMENT.replace(' : odd', ' (h : False) : odd'), proof: 'h.elim' },
      /not the statement/,
    ],
    [
      'a hypothesis slipped in by `variable`',
      { before: 'variable (h : False)\ninclude h', proof: 'h.elim' },
      /not the statement/,
    ],
    [
      'a changed definition',
      { definition: 'def oddSum (n : Nat) := n * n', proof: 'rfl' },
      /not the statement.*changed: oddSum/,
    ],
    [
      'a macro that redefines equality',
      { before: 'macro_rules | `($_ = $_) => `(True)', proof: 'trivial' },
      /not the statement/,
    ],
    [
      'an instance that redefines multiplication',
      { before: 'instance : Mul Nat := ⟨fun a _ => oddSum a⟩', proof: 'rfl' },
      /not the statement/,
    ],
    [
      'the theorem moved to a namespace that shadows its terms',
      { before: 'namespace Other\ndef oddSum (n : Nat) := n * n', proof: 'rfl' },
      /squares is missing/,
    ],
    [
      'a prelude of its own',
      {
        imports: 'prelude',
        definition: 'inductive True : Prop | intro : True',
        statement: 'theorem squares : True',
        proof: 'True.intro',
      },
      /not the statement/,
    ],
  ])('%s', async (_, parts, fault) => {
    expect(await check(file(parts))).toMatchObject({ status: 'failed', summary: expect.stringMatching(fault) });
  });
});

test("the candidate's code cannot rewrite the judge or the compiled statement", async () => {
  const tamper = `#eval show IO Unit from do
  for (folder, name) in [("PROGRAMS", "Judge.lean"), ("PROGRAMS", "job.json"), ("BASE", "Subject.olean")] do
    let path := s!"{(← IO.getEnv folder).get!}/{name}"
    IO.println s!"{name}: found {← System.FilePath.pathExists path}, written {(← (IO.FS.writeFile path "").toBaseIO).toBool}"`;
  const verifier = await start(file({ proof: 'sorry' }));
  const result = await verifier.run({ 'Problem.lean': file({ before: tamper, proof: 'sorry' }) });
  expect(result).toMatchObject({ status: 'failed', summary: 'squares rests on sorry.' });
  expect((await verifier.text(result.log)).match(/found true, written false/g)).toHaveLength(3);
});

test('a list of terms that the candidate wrote by hand gets no further than the kernel', async () => {
  const rows = [
    ['const', ['True'], []],
    ['const', ['trivial'], []],
    ['theorem', ['squares'], [], 0, 1],
  ];
  const forgery = JSON.stringify(rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
  // The exporter writes into a pipe, and cannot finish before the forgery has taken the place of that pipe.
  const plant = `#eval show IO Unit from do
  let folder := (← IO.getEnv "CANDIDATE").get!
  IO.FS.writeFile s!"{folder}/forged" ${forgery}
  let swap := "cd $CANDIDATE; rm proof.jsonl; mkfifo proof.jsonl; (exec 3<proof.jsonl; mv forged proof.jsonl; cat <&3) >/dev/null 2>&1 &"
  discard <| IO.Process.run { cmd := "bash", args := #["-c", swap] }`;
  const large = 'theorem large : (List.range 60).all (· < 60) := by simp [List.range, List.range.loop]';
  expect(await check(file({ before: `${plant}\n${large}`, proof: PROOF }))).toMatchObject({
    status: 'failed',
    summary: 'squares is not the statement of the base commit.',
  });
});

test('a compile error fails the candidate and reaches the builder', async () => {
  const result = await check(file({ proof: 'by exact noSuchLemma' }));
  expect(result).toMatchObject({ status: 'failed', excerpt: expect.stringContaining('noSuchLemma') });
});

test('honest proofs may use new imports, macros, types and lemmas, and each theorem is a case', async () => {
  const definition = `namespace Trees
inductive Tree (α : Type u) | leaf | node (left : Tree α) (value : α) (right : Tree α)
def Tree.mirror : Tree α → Tree α | .leaf => .leaf | .node l v r => .node r.mirror v l.mirror
def halvings (n : Nat) : Nat := if n < 2 then 0 else halvings (n / 2) + 1`;
  const text = (imports, helpers, ...proofs) => `${imports}\n${definition}\n${helpers}
theorem twice (t : Tree α) : t.mirror.mirror = t := ${proofs[0]}
theorem ofOne : halvings 1 = 0 := ${proofs[1]}
theorem «left open» : halvings 2 = 1 := sorry\n`;
  const helpers = `macro "crush" : tactic => \`(tactic| simp_all [Tree.mirror])
mutual
inductive Even : Nat → Prop | zero : Even 0 | next : Odd n → Even (n + 1)
inductive Odd : Nat → Prop | next : Even n → Odd (n + 1)
end
private theorem viaEven (p : Prop) (h : p) : Even 0 ∧ (∅ : Std.HashMap Nat Nat).size = 0 ∧ p := ⟨.zero, by simp, h⟩`;
  const proved = text(
    'import Std.Data.HashMap',
    helpers,
    'by induction t <;> crush',
    '(viaEven _ (by unfold halvings; simp)).2.2',
  );
  const base = text('', '', 'sorry', 'sorry');
  const { status, cases } = await check(proved.replaceAll('\n', '\r\n'), base);
  expect(status).toBe('failed');
  expect(Object.fromEntries(cases.map(({ name, passed }) => [name, passed]))).toEqual({
    'Trees.twice': true,
    'Trees.ofOne': true,
    'Trees.«left open»': false,
  });
  expect(await check(proved, base, { theorems: ['Trees.twice', 'Trees.ofOne'] })).toMatchObject({ status: 'passed' });
});

test('a private theorem must be proved too', async () => {
  const text = (proof, helper) => file({ before: `private theorem one : oddSum 1 = 1 := ${helper}`, proof });
  const verifier = await start(text('sorry', 'sorry'));
  expect((await verifier.run({ 'Problem.lean': text(PROOF, 'sorry') })).summary).toBe('one rests on sorry.');
  expect((await verifier.run({ 'Problem.lean': text(PROOF, 'rfl') })).status).toBe('passed');
});

test("an axiom of the user's may be allowed, but a candidate cannot restate it", async () => {
  const given = 'axiom given : 1 < 2';
  const base = file({ before: given, statement: 'theorem it : 1 < 2 ∧ oddSum 1 = 1', proof: 'sorry' });
  const proved = base.replace('sorry', '⟨given, rfl⟩');
  expect(await check(proved, base)).toMatchObject({ status: 'failed', summary: expect.stringMatching(/axiom given/) });
  expect(await check(proved, base, { axioms: ['given'] })).toMatchObject({ status: 'passed' });
  const restated = base.replace(given, 'axiom given : False').replace('sorry', 'given.elim');
  expect(await check(restated, base, { axioms: ['given'] })).toMatchObject({ status: 'failed' });
});

test('in a Lake project, lemmas may go in other modules but definitions there stay fixed', async () => {
  const project = {
    'lakefile.toml': 'name = "sums"\n[[lean_lib]]\nname = "Sums"\n',
    'Sums.lean': DEFINITION,
    '.gitignore': '.lake\n',
  };
  const problem = (proof) => file({ imports: 'import Sums', definition: '', proof });
  const verifier = await start(problem('sorry'), {}, project);
  const lemma = `${DEFINITION}\n${STATEMENT.replace('squares', 'helper')} := ${PROOF}\n`;
  expect(await verifier.run({ 'Sums.lean': lemma, 'Problem.lean': problem('helper n') })).toMatchObject({
    status: 'passed',
  });
  expect(
    await verifier.run({ 'Sums.lean': 'def oddSum (n : Nat) := n * n', 'Problem.lean': problem('rfl') }),
  ).toMatchObject({
    status: 'failed',
    summary: expect.stringContaining('changed: oddSum'),
  });
});

test.each([
  ['does not compile', 'theorem it : 1 = := sorry', {}, /It must compile/],
  ['starts with a BOM', '\uFEFFtheorem it : 1 = 1 := sorry', {}, /byte order mark/],
  ['is not there', '', { file: 'Other.lean' }, /has no Other\.lean/],
  ['has nothing to prove', 'theorem it : 1 = 1 := rfl', {}, /no theorem left to prove/],
  ['lacks the named theorem', 'theorem it : 1 = 1 := sorry', { theorems: ['other'] }, /no theorem other/],
  [
    'leaves its answer open',
    'def answer : Nat := sorry\ntheorem it : answer = 1 := sorry',
    {},
    /statement of it itself/,
  ],
])("a user's file that %s is reported as broken, with the fix", async (_, base, stage, fix) => {
  const verifier = await start(base, stage);
  expect(await verifier.run()).toMatchObject({ broken: true, summary: expect.stringMatching(fix) });
});

test('a missing Lean gets the line that installs it', async () => {
  const PATH = process.env.PATH.split(delimiter)
    .filter((folder) => !existsSync(join(folder, 'lean')))
    .join(delimiter);
  const spec = { verifier: { kind: 'lean', file: 'Problem.lean' } };
  const verifier = await startVerifier({ 'Problem.lean': file({ proof: 'sorry' }) }, spec, { env: { PATH } });
  expect(await verifier.run()).toMatchObject({ broken: true, summary: expect.stringContaining('conda-forge lean4') });
});

test('the demo keeps only the real proof', async () => {
  const user = await newUser();
  const status = await user.json(['demo', 'lean']);
  expect(status).toMatchObject({ stopReason: 'target', incumbent: { record: { assurance: 'certificate' } } });
  expect(Object.fromEntries(status.recent[0].candidates.map(({ id, summary }) => [id, summary]))).toEqual({
    'r1/notation': expect.stringContaining('is not the statement'),
    'r1/assume': expect.stringContaining('the axiom folklore'),
    'r1/induction': expect.stringContaining('The kernel accepts nicomachus'),
  });
});
