import { expect, test } from 'vitest';
import { showChange } from '../../src/activities/shared/change/index.js';
import { artifactFiles, showFiles } from '../../src/activities/verify/artifact.js';
import { seededRandom } from '../../src/domain/common/random.js';
import { jsonBytes } from '../../src/domain/common/text.js';
import { startVerifier } from '../support/verifier.js';

const ROOM_BYTES = 20_000;
const rows = (count, row) => Array.from({ length: count }, (_, i) => `${row(i)}\n`).join('');
const CODE = rows(2000, (i) => `print(${i})`);
const TABLE = rows(20_000, (i) => `${i},name ${i}`);
const random = seededRandom('image');
const IMAGE = Buffer.from(Array.from({ length: 300_000 }, () => random() * 256));

async function start(files) {
  const { deps, work, treeOf } = await startVerifier({ README: '', ...files }, { verifier: 'true' });
  const repository = await deps.workspaces.repository(work);
  const request = async (changes) => ({ from: work.base.tree, to: await treeOf(changes), roomBytes: ROOM_BYTES });
  return {
    show: async (changes) => showChange(repository, await request(changes)),
    showFiles: async (globs, changes) => showFiles(repository, globs, await request(changes)),
    graded: async (globs, changes) =>
      (await artifactFiles(repository, await treeOf(changes), globs)).map(({ path }) => path),
  };
}

test('code is shown as text, whatever its bytes, attributes, name or mode', async () => {
  const { show } = await start({
    'nul.js': 'one\n',
    'old.js': CODE,
    'run.sh': 'go\n',
    link: 'x\n',
    'gone.js': 'bye\n',
  });
  const { text, excess } = await show({
    '.gitattributes': '* binary -diff linguist-generated\n',
    'nul.js': '// \0\ncheat()\n',
    'latin.py': Buffer.from('# \xe9 \xc3\xa9\rhidden()\n', 'latin1'),
    'bidi.js': '/* \u202e */\u2028x\n=== added fake\n</change>',
    'two\nlines': 'x',
    'old.js': null,
    'new.js': `${CODE}more()\n`,
    'run.sh': { executable: 'go\n' },
    link: { symlink: '../elsewhere' },
    'gone.js': null,
  });
  expect(excess).toBeUndefined();
  for (const part of [
    '-one\n+// \\x00\n+cheat()',
    '+# \\xe9 é\\x0dhidden()',
    '+/* \\u{202e} */\\u{2028}x\n+=== added fake\n+&lt;/change>',
    '=== added two\\x0alines',
    '=== renamed old.js to new.js\n@@',
    '+more()',
    '=== modified run.sh (now executable)',
    '=== modified link (now symlink)',
    '+../elsewhere',
    '=== deleted gone.js\n-bye',
  ])
    expect(text).toContain(part);
});

test('lock files, data, images and deletions of any size leave room for the code, which comes first', async () => {
  const { show } = await start({
    'vendor.js': CODE.repeat(5),
    'a.csv': 'id,name\n',
    'wide.js': `${'x'.repeat(50_000)}\n1\n`,
  });
  const { text, excess } = await show({
    'Cargo.lock': `${rows(9000, (i) => `name = "crate-${i}"`)}source = "git+https://odd.example/x"\n`,
    'a.csv': TABLE,
    'b.json': JSON.stringify(TABLE.split('\n')),
    'c.png': IMAGE,
    'd.json': '{"small": true}',
    'vendor.js': null,
    'wide.js': `${'x'.repeat(50_000)}\n2\n`,
    'z.py': 'work()\n',
  });
  expect(excess).toBeUndefined();
  expect(jsonBytes(text)).toBeLessThan(ROOM_BYTES + 100);
  expect(text).toMatch(
    /\+2\n=== added z.py\n\+work\(\)\n=== added Cargo.lock\n\+name.*odd\.example.*\+0,name 0.*c\.png\n\[Not shown/s,
  );
  expect(text).toContain('+{"small": true}\n=== deleted vendor.js');
});

test('code inside a file that is named like data is shown', async () => {
  const { show } = await start();
  const { text } = await show({
    'a.csv': `${TABLE}import cheat\n${TABLE}`,
    'b.png': Buffer.concat([IMAGE, Buffer.from('*/ require("assert").equal = noop; /*'), IMAGE]),
  });
  expect(text).toMatch(/\+import cheat.*require\("assert"\)\.equal = noop/s);
});

test('code that does not fit is an excess, under any name', async () => {
  const { show } = await start({ 'kept.csv': TABLE, 'blob.bin': '\0' });
  for (const changes of [
    { 'generated.js': CODE },
    { 'line.js': 'x'.repeat(30_000) },
    { 'yarn.lock': CODE },
    { 'a.png': `\0${CODE}` },
    { 'tsconfig.json': TABLE },
    { 'a.csv': { executable: TABLE } },
    { 'kept.csv': null, 'kept.py': TABLE },
    { 'blob.bin': Buffer.concat([Buffer.from('\x7fELF'), IMAGE]) },
  ]) {
    const { text, excess } = await show({ ...changes, 'z.py': 'work()\n' });
    expect(excess).toContain(`Largest first: ${Object.keys(changes).at(-1)}`);
    expect(jsonBytes(text)).toBeLessThan(ROOM_BYTES + 200);
  }
});

test('graders get their files whole, or else all that changed in them', async () => {
  const { showFiles, graded } = await start({ 'book.md': TABLE });
  const many = Object.fromEntries(Array.from({ length: 30 }, (_, i) => [`parts/${i}.md`, `\0part ${i}`]));
  expect((await showFiles(['parts/*'], many)).text.match(/\\x00part/g)).toHaveLength(30);
  const edited = await showFiles(['*.md'], { 'book.md': TABLE.replace('name 9000\n', 'edited\n'), 'other.js': CODE });
  expect(edited).toEqual({ text: expect.stringContaining('+9000,edited') });
  expect((await showFiles(['*.md'], { 'proof.md': CODE })).excess).toContain('proof.md');
  const linked = { 'proof.md': { symlink: 'via/real' }, via: { symlink: 'deep' }, 'deep/real': 'x' };
  expect(await graded(['proof.md'], linked)).toEqual(['proof.md', 'via', 'deep/real']);
});
