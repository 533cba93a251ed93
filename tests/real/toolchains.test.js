import { cpSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { removeFolder } from '../../src/platform/system/files.js';
import { resultsOf, startWorker } from '../platform/sandbox/workers.js';
import { temporaryFolder, writeFiles } from '../support/repository.js';
import { toolchainEnv } from '../support/sandbox.js';

const NOBODY = 65534;

/** Each has one dependency, which `setup` downloads and `check` uses with no network. */
const PROJECTS = {
  Node: {
    files: {
      'package.json': '{"scripts": {"test": "node test.js"}, "dependencies": {"is-number": "7.0.0"}}',
      'test.js': `console.log('answer', require('is-number')(1) && 42);`,
    },
    setup: 'npm install --no-audit --no-fund',
    check: 'npm test',
  },
  'Python in a venv': {
    files: { 'main.py': 'import six, multiprocessing\nmultiprocessing.Lock()\nprint("answer", six.text_type(42))\n' },
    setup: 'python3 -m venv .venv && .venv/bin/pip install six==1.16.0',
    check: '.venv/bin/pip --version && .venv/bin/python main.py',
  },
  'Python without a venv': {
    files: { 'main.py': 'import roman\nprint("answer", roman.fromRoman("XLII"))\n' },
    setup: 'pip install roman==4.2',
    check: 'python3 main.py',
  },
  Go: {
    files: {
      'go.mod': 'module answer\n\ngo 1.20\n\nrequire github.com/google/uuid v1.6.0\n',
      'main.go':
        'package main\nimport "github.com/google/uuid"\nfunc main() { println("answer", len(uuid.NewString())+6) }\n',
    },
    setup: 'go mod tidy',
    check: 'go run .',
  },
  Rust: {
    files: {
      'Cargo.toml': '[package]\nname = "answer"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
      'src/main.rs': 'fn main() { println!("answer {}", itoa::Buffer::new().format(42)); }\n',
    },
    setup: 'cargo fetch',
    check: 'cargo run',
  },
};

/** Runs `setup` in one copy and `check` in a copy of that, as an episode does. */
async function setUpAndCheck({ files, setup, check }, { env, userId }) {
  const root = temporaryFolder({ keep: true });
  const [first, second] = ['first', 'second'].map((name) => join(root, name));
  const runIn = async (copy, script, network) => {
    if (userId !== undefined) await execa('chown', ['-R', `${userId}:${userId}`, root]);
    const cwd = join(copy, 'work');
    const places = { cwd, cwdAs: '/workspace', writable: [cwd], scratch: join(copy, 'scratch') };
    const commands = [{ ...places, script, network, timeoutMs: 600_000 }];
    const worker = startWorker(
      { ...env, PAWL_LOCK_DIR: join(root, 'lock') },
      { home: join(root, 'pawl'), commands, userId },
    );
    const [{ exit, output }] = await resultsOf(worker);
    expect(exit, output).toEqual({ kind: 'exited', code: 0 });
    return output;
  };
  try {
    writeFiles(join(first, 'work'), files);
    await runIn(first, setup, 'open');
    await execa('cp', ['-a', first, second]);
    await removeFolder(first);
    expect(await runIn(second, check)).toContain('answer 42');
  } finally {
    await removeFolder(root);
  }
}

describe("with this user's toolchains", () => {
  const java = {
    files: {
      'Main.java': 'class Main { public static void main(String[] a) { System.out.println("answer " + 42); } }',
    },
    setup: 'javac Main.java',
    check: 'java Main',
  };
  test.each(Object.entries({ ...PROJECTS, Java: java }))('%s builds and runs', (_, project) =>
    setUpAndCheck(project, { env: { ...toolchainEnv, PATH: process.env.PATH } }),
  );
});

describe('as an ordinary user with every toolchain under the home folder', () => {
  const userId = process.getuid() === 0 ? NOBODY : undefined;
  const home = temporaryFolder({ keep: true });
  const folders = ['.nvm/versions/node/v1/bin', 'sdk/go/bin', '.cargo/bin', 'conda/bin'].map((bin) => join(home, bin));
  const { RUSTUP_HOME, PYENV_ROOT, JAVA_HOME, ...rest } = toolchainEnv;
  const env = { ...rest, HOME: home, PATH: [...folders, '/usr/bin', '/bin'].join(':') };

  beforeAll(async () => {
    const printed = async (...command) => (await execa(command[0], command.slice(1))).stdout;
    const copy = (from, to) => cpSync(realpathSync(from), join(home, to), { recursive: true, dereference: true });
    const packages = ['python=3.12', 'pip', 'bubblewrap', 'socat'];
    const options = ['--yes', '--quiet', '--always-copy', '--override-channels', '--channel', 'conda-forge'];
    await execa('micromamba', ['create', '--prefix', join(home, 'conda'), ...options, ...packages]);

    copy(process.execPath, '.nvm/versions/node/v1/bin/node');
    copy(dirname(dirname(realpathSync(await printed('which', 'npm')))), '.nvm/versions/node/v1/lib/node_modules/npm');
    symlinkSync('../lib/node_modules/npm/bin/npm-cli.js', join(folders[0], 'npm'));
    copy(await printed('go', 'env', 'GOROOT'), 'sdk/go');

    const sysroot = await printed('rustc', '--print', 'sysroot');
    for (const part of ['bin', 'lib']) copy(join(sysroot, part), `.rustup/toolchains/own/${part}`);
    writeFiles(home, { '.rustup/settings.toml': 'version = "12"\ndefault_toolchain = "own"\n' });
    mkdirSync(folders[2], { recursive: true });
    copy(await printed('which', 'rustup'), '.cargo/bin/rustup');
    for (const name of ['cargo', 'rustc']) symlinkSync('rustup', join(folders[2], name));
    if (userId !== undefined) await execa('chown', ['-R', `${userId}:${userId}`, home]);
  });
  afterAll(() => removeFolder(home));

  test.each(Object.entries(PROJECTS))('%s builds and runs', (_, { files, setup, check }) => {
    const fromHome = `[ $(which node python3 go cargo | grep -c ^${home}/) = 4 ]`;
    return setUpAndCheck({ files, setup, check: `${fromHome} && ${check}` }, { env, userId });
  });
});
