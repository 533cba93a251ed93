import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { BadInput } from '../../src/domain/common/errors.js';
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
  ['a word that cuts the goal', 'goal: Speed up the #cart page\nverifier: x\n', /line 1, .*starts a comment/],
  ['a negated command', 'goal: x\nverifier: ! grep -q TODO src\n', /line 2, .*drops the "!"/],
  ['commands on lines of their own', 'goal: x\nverifier:\n  npm test\n  npm run lint\n', /line 3, .*join these lines/],
  ['a list with long dashes', 'goal: x\nverifier:\n  – npm test\n', /line 3, .*plain hyphen/],
  ['curly quotes around a glob', `${TEXT}protect: [“data/**”]\n`, /line 6, .*curly/],
  ['curly quotes around a colon', 'goal: “Fix: the parser”\nverifier: x\n', /line 1, .*curly/],
  ['curly quotes in JSON', '{“goal”: “x”, “verifier”: “x”}', /line 1, .*curly/],
  ['curly quotes in a command', 'goal: x\nverifier: grep -q “ok” out\n', /line 2.*curly/],
  ['a long dash for an option', 'goal: x\nverifier: node —test\n', /line 2.*long dash/],
  ['globs with commas and no brackets', `${TEXT}protect: data, gold\n`, /line 6.*Write a list/],
  ['globs with spaces between them', `${TEXT}protect: data/** gold/**\n`, /line 6.*Write a list/],
  ['a Windows path', `${TEXT}protect: data\\gold.txt\n`, /line 6.*Separate folders/],
  ['an invisible character in a glob', `${TEXT}protect: data/\u200b**\n`, /line 6.*invisible/],
  ['a URL for a host', `${TEXT}sandbox: {network: https://example.com}\n`, /line 6.*host alone/],
  ['a command that is a boolean', 'goal: x\nverifier: true\n', /line 2.*command, put it in quotes/],
  ['a command with a colon', 'goal: x\nverifier:\n  - echo score: 1\n', /line 3.*command, put it in quotes/],
  ['a comment in JSON', '{"goal": "x", // why\n"verifier": "x"}', /comment starts with "#"/],
  ['a merge conflict', `<<<<<<< HEAD\n${TEXT}=======\n>>>>>>> b\n`, /line 1, .*merge conflict/],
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

test.each([
  ['goal: “Fast” means\n  under a second — always # as agreed\nverifier: x'],
  ['goal:\n  Two\n  lines.\nverifier: >\n  one\n  command'],
  ['goal: x\nverifier: a command that a tool\n  has folded'],
  [`goal: x\nverifier: ["! grep -r ' “' docs", 'echo it’s — fine']`],
  [`goal: x\nverifier: x\nprotect: ['{a, b}/**', 'my data/*.csv', 'a\\(1\\)']`],
])('what only looks like a slip is accepted: %j', async (content) => {
  expect(await readSpec(save(content))).toHaveProperty('verifier');
});

test.each(['pawl.yml', 'pawl.json', 'Pawl.yaml.txt'])('a missing pawl.yaml points to %s beside it', async (name) => {
  const folder = temporaryFolder();
  writeFiles(folder, { [name]: TEXT, 'pawl/other.yaml': '' });
  expect(await refusal(join(folder, 'pawl.yaml'))).toContain(`To use ${join(folder, name)}`);
});

test('a missing spec points to `pawl init`, and a folder is named as one', async () => {
  expect(await refusal(join(temporaryFolder(), 'pawl.yaml'))).toContain('`pawl init`');
  expect(await refusal(temporaryFolder())).toContain('is a folder');
});
