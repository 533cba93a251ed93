import { expect, test } from 'vitest';
import { adoptCredentials, credentialsOf } from '../../src/runtime/service/credentials.js';

const afterHandOver = (worker, shell, named) => {
  adoptCredentials(worker, credentialsOf(shell, named));
  return worker;
};
const gateway = () => ({ ANTHROPIC_API_KEY: 'old', ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' });

test("a new key is never sent to the old key's server, nor the old key to a new server", () => {
  expect(afterHandOver(gateway(), { ANTHROPIC_API_KEY: 'new' })).toEqual({ ANTHROPIC_API_KEY: 'new' });
  expect(afterHandOver(gateway(), { ANTHROPIC_BASE_URL: 'http://127.0.0.1:2' })).toEqual(gateway());
});

test("a running worker takes tokens and the spec's variables, and keeps its toolchains", () => {
  const shell = { PATH: '/new', GITHUB_TOKEN: 'token', DATABASE: 'named', EDITOR: 'vi' };
  expect(afterHandOver({ PATH: '/old' }, shell, ['DATABASE'])).toEqual({
    PATH: '/old',
    GITHUB_TOKEN: 'token',
    DATABASE: 'named',
  });
});

test("a GitHub Enterprise token brings its server along, and takes the old token's place", () => {
  const shell = { GH_TOKEN: 'new', GITHUB_SERVER_URL: 'http://127.0.0.1:2' };
  expect(afterHandOver({ GITHUB_TOKEN: 'old' }, shell)).toEqual(shell);
});
