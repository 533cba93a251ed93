import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { BadInput } from '../../src/domain/errors.js';
import { readSpec } from '../../src/spec/index.js';
import { temporaryFolder, writeFiles } from '../support/repository.js';

const TEXT = 'goal: |\n  Make the café\n  faster.\nverifier:\n  - npm test\n';

function save(content) {
  const folder = temporaryFolder();
  writeFiles(folder, { 'my spécs/pawl.yaml': content });
  return join(folder, 'my spécs/pawl.yaml');
}

async function refusal(file) {
  const error = await readSpec(file).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(BadInput);
  return error.message;
}

test.each([
  ['plain', TEXT],
  ['with a BOM', `\ufeff${TEXT}`],
  ['with CRLF', TEXT.replaceAll('\n', '\r\n')],
  ['with CR', TEXT.replaceAll('\n', '\r')],
  ['as JSON with tabs', JSON.stringify({ goal: 'Make the café\nfaster.\n', verifier: ['npm test'] }, null, '\t')],
])('a spec saved %s gives the same input', async (_, content) => {
  const file = save(content);
  const expected = { goal: 'Make the café\nfaster.\n', verifier: ['npm test'], repo: dirname(file), specFile: file };
  expect(await readSpec(file)).toEqual(expected);
});

test('paths start from the spec file or the home folder', async () => {
  const file = save(`
goal: Win.
repo: ..
push: bare.git
verifier: {run: judge, outputs: out/**, heldOut: keys}
roles: {scout: ./scout.md}
sandbox: {mounts: [~/data, /opt/data]}
`);
  const folder = dirname(file);
  expect(await readSpec(file)).toMatchObject({
    repo: dirname(folder),
    push: join(folder, 'bare.git'),
    verifier: { heldOut: join(folder, 'keys'), outputs: 'out/**' },
    roles: { scout: join(folder, 'scout.md') },
    sandbox: { mounts: [join(homedir(), 'data'), '/opt/data'] },
  });
});

test('a path in a stage that an alias repeats is resolved in both places', async () => {
  const file = save('goal: Win.\nverifier: &judge {run: judge, outputs: out, heldOut: keys}\nfinalCheck: {<<: *judge}');
  const { verifier, finalCheck } = await readSpec(file);
  expect([verifier.heldOut, finalCheck.heldOut]).toEqual(Array(2).fill(join(dirname(file), 'keys')));
});

const tenOf = (item) => `[${Array(10).fill(item)}]`;

test.each([
  ['a wrong key', `${TEXT}budget:\n  time: 1h\n  rouds: 3\n`, 'budget.rouds (line 8): Unknown key.'],
  ['a wrong key in a lone stage', 'goal: x\nverifier:\n  run: x\n  timeot: 1s\n', 'verifier[0].timeot (line 4)'],
  ['a colon in a value', 'goal: Fix: the parser\nverifier: x\n', /line 1, column 7: .*in quotes/],
  ['a comment that cuts the goal', 'goal: Fix bug #12 in the parser\nverifier: x\n', /line 1, .*starts a comment/],
  ['a glob read as an alias', `${TEXT}protect: [*.json]\n`, /line 6, .*\*\.json is read as an alias.*in quotes/],
  ['a glob read as a tag', `${TEXT}protect:\n  - !docs/** x\n`, /line 7, .*in quotes/],
  ['a backslash in double quotes', `${TEXT}setup: "grep \\d"\n`, /line 6, .*single quotes/],
  ['a key given twice', `${TEXT}goal: Again.\n`, /line 6, .*Remove one/],
  ['tabs', 'goal: x\nverifier:\n\t- x\n', /line 3, .*Indent with spaces/],
  ['two documents', `${TEXT}---\n${TEXT}`, /line 6, .*one spec in a file/],
  ['a Markdown fence', `\`\`\`yaml\n${TEXT}\`\`\`\n`, /line 1, .*code fence/],
  ['a no-break space', 'verifier: x\ngoal:\u00a0x\nref: main\n', /line 2, .*no-break space/],
  ['nothing in it', '# To do\n', 'at least `goal` and `verifier`'],
  ['UTF-16', Buffer.from(`\ufeff${TEXT}`, 'utf16le'), 'Save it as UTF-8'],
  ['UTF-16 and no BOM', Buffer.from('goal: x', 'utf16le'), 'Save it as UTF-8'],
  ['Latin-1', Buffer.from(TEXT, 'latin1'), 'Save it as UTF-8'],
  ['too many bytes', `${TEXT}# ${'x'.repeat(300_000)}`, 'is over 256000 bytes'],
  ['deep nesting', `goal: ${'['.repeat(50)}${']'.repeat(50)}`, 'more than 20 levels'],
  ['nesting that exhausts the stack', `goal: ${'['.repeat(20_000)}${']'.repeat(20_000)}`, 'nests too deeply'],
  ['an alias inside its anchor', 'goal: x\nverifier: &loop [*loop]', 'an alias inside its anchor'],
  [
    'aliases that multiply',
    `a: &a ${tenOf(1)}\nb: &b ${tenOf('*a')}\nc: &c ${tenOf('*b')}\nd: ${tenOf('*c')}`,
    'aliases',
  ],
])('a spec with %s is refused with the cause', async (_, content, message) => {
  expect(await refusal(save(content))).toMatch(message);
});

test('a missing spec points to `pawl init`, and a folder is named as one', async () => {
  expect(await refusal(join(temporaryFolder(), 'pawl.yaml'))).toContain('`pawl init`');
  expect(await refusal(temporaryFolder())).toContain('is a folder');
});
