import { readFileSync } from 'node:fs';
import { marked } from 'marked';
import { globSync } from 'tinyglobby';
import { packagePath } from '../../src/paths.js';

export const PAGES = globSync(['*.md', 'docs/*.md'], { cwd: packagePath('') }).sort();

/** The Markdown tokens of one type in a page, at any depth, in order. */
export function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(packagePath(page), 'utf8')), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}

export function blocksOf(page, language) {
  return tokensOf(page, 'code')
    .filter(({ lang }) => lang === language)
    .map(({ text }) => text);
}
