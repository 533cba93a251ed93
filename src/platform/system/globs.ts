import picomatch from 'picomatch';
import { withTimeLimit } from './time-limit.js';

const PATHS_AT_ONCE = 1000;
const TOO_SLOW = "A glob takes too long to match a file's path. Use fewer wildcards in one name, or shorter paths.";

export type PathMatcher = (path: string) => boolean;

/** For globs from a spec, a repository or a model. Both this and its result throw TooSlow rather than hang. */
export function globMatcher(globs: string[], { dot = true } = {}): PathMatcher {
  if (globs.length === 0) return () => false;
  // `s` is for folder names with line breaks.
  const matches = withTimeLimit(TOO_SLOW, () => picomatch(globs, { dot, flags: 's' }));
  return (path) => withTimeLimit(TOO_SLOW, () => matches(path));
}

/** As `paths.filter`, but far quicker if `matches` uses a `globMatcher`. */
export function filterPaths(paths: readonly string[], matches: PathMatcher): string[] {
  const found: string[] = [];
  for (let start = 0; start < paths.length; start += PATHS_AT_ONCE) {
    found.push(...withTimeLimit(TOO_SLOW, () => paths.slice(start, start + PATHS_AT_ONCE).filter(matches)));
  }
  return found;
}
