import { fileURLToPath } from 'node:url';

/** A file that ships with Pawl, such as `prompts/builder.md`. The same from `src` and from `dist`. */
export function packagePath(relative: string): string {
  return fileURLToPath(new URL(`../${relative}`, import.meta.url));
}
