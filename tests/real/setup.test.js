import { expect, test } from 'vitest';
import { signal, startEpisode } from '../platform/workspace/host.js';
import { sandboxForFile, toolchainEnv } from '../support/sandbox.js';

const box = sandboxForFile();

const PROJECTS = {
  'an editable Python install': {
    setup: 'python3 -m venv .venv && .venv/bin/pip install -q -e .',
    source: (word) => ({ 'src/app/__init__.py': `import six\ndef main(): print(six.ensure_str("${word}"))\n` }),
    files: {
      'pyproject.toml':
        '[project]\nname = "app"\nversion = "1"\ndependencies = ["six==1.16.0"]\n[project.scripts]\napp = "app:main"\n',
    },
    run: '.venv/bin/app',
  },
  'an npm workspace': {
    setup: 'npm install --no-audit --no-fund',
    source: (word) => ({ 'lib/index.js': `module.exports = require('is-number')(1) && '${word}';\n` }),
    files: {
      'package.json': '{"workspaces": ["lib"], "dependencies": {"is-number": "7.0.0"}}',
      'lib/package.json': '{"name": "lib"}',
    },
    run: `node -p "require('lib')"`,
  },
  'a Go module': {
    setup: 'go mod download && go build -o /dev/null .',
    source: (word) => ({
      'main.go': `package main\nimport "github.com/google/uuid"\nfunc main() { uuid.New(); println("${word}") }\n`,
    }),
    files: {
      'go.mod': 'module app\n\ngo 1.20\n\nrequire github.com/google/uuid v1.6.0\n',
      'go.sum':
        'github.com/google/uuid v1.6.0 h1:NIvaJDMOsjHA8n1jAhLSgzrAzy1Hgr+hNrb57e+94F0=\n' +
        'github.com/google/uuid v1.6.0/go.mod h1:TIyPZe4MgqvfeYDBFedMoGGpEw/LqOeaOT+nhxU+yHo=\n',
    },
    run: 'go run .',
  },
  'a Cargo package': {
    setup: 'cargo build -q',
    source: (word) => ({ 'src/main.rs': `fn main() { itoa::Buffer::new(); println!("${word}"); }\n` }),
    files: {
      'Cargo.toml': '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
    },
    run: 'cargo run -q',
  },
};

test.each(Object.entries(PROJECTS))('%s works offline in every copy, on its own source', async (_, project) => {
  const { setup, source, files, run } = project;
  const episode = await startEpisode({ ...files, ...source('base') }, { box, env: toolchainEnv, spec: { setup } });
  await episode.host.workspaces.prepare(episode.config, signal);

  const edited = await episode.edit(episode.base.tree, source('mine'));
  const { tree, value } = await episode.step(edited, run);
  expect([value, await episode.verify(tree, run)]).toEqual(['mine\n', 'mine\n']);
  expect(await episode.verify(episode.base.tree, run)).toBe('base\n');
  expect(await episode.paths(tree)).toEqual(await episode.paths(episode.base.tree));
});
