/**
 * Bulk is data that a reader need not see in full. A file's name must say that it is data, so that nothing runs it
 * unless code that is shown loads it. A name proves nothing, so whatever in it reads like code is shown all the same.
 */
import { posix } from 'node:path';
import { type FileVersion, MODE } from '../../../platform/git/index.js';

const extensions = (names: string) => new RegExp(`\\.(${names.trim().split(/\s+/).join('|')})$`, 'i');

const LOCK_FILE = /\.(lock|lockb|lockfile|resolved)$|[-.]lock\.(json|yaml)$|^npm-shrinkwrap\.json$|^go(\.work)?\.sum$/;
const TEXT_DATA = extensions('csv tsv json jsonl ndjson geojson txt log out golden map svg po fasta fastq cnf mtx');
const BINARY_DATA = extensions(`png jpe?g gif webp avif ico icns bmp tiff? psd pdf docx xlsx pptx woff2? ttf otf eot
  mp3 mp4 mov webm wav ogg flac parquet pq arrow feather avro orc db duckdb sqlite3? npy npz h5 hdf5 nc mat pkl pt ckpt
  onnx safetensors bin dat lockb gz tgz bz2 xz zst zip tar`);

/** Named like data, but tools obey them. */
const SETTINGS =
  /^\.|^(package|composer|deno|project)\.json$|(config|settings|manifest).*\.json$|(cmakelists|requirements|constraints).*\.txt$/i;

/** How ELF, Windows, Mach-O, Java and WebAssembly programs start, in a patch. */
const PROGRAM_STARTS = ['\x7fELF', 'MZ\x90', '\xcf\xfa\xed\xfe', '\xca\xfe\xba\xbe', '\0asm'].map(
  (start) => `+${start}`,
);

const CODE = new RegExp(
  [
    // A call, other than those with which SVG draws.
    String.raw`\((?<=[A-Za-z_]{3}\d{0,3}\()(?<!(?:translate|rotate|scale|matrix|url|rgba?)\()`,
    String.raw`^\+[ \t]{0,80}(?:#!|(?:import|def|class|function|export|source|eval|exec|exit|return) |from \S{1,200} import )`,
    String.raw`\$\(|\) ?=>|<script|[a-z]\.[A-Za-z_]{1,60} = `,
  ].join('|'),
  'gm',
);

/** Shorter runs of text turn up in any compressed file. */
const TEXT_RUN = /[\t\n\r -~]{24,4000}/g;
const AROUND_CODE_BYTES = 160;

export function isBulk({ path, mode }: FileVersion): boolean {
  const name = posix.basename(path);
  return (
    mode === MODE.file && !SETTINGS.test(name) && [LOCK_FILE, TEXT_DATA, BINARY_DATA].some((kind) => kind.test(name))
  );
}

export const isBinary = ({ path }: FileVersion, raw: string) => BINARY_DATA.test(path) && raw.includes('\0');

export const isProgram = (raw: string) =>
  PROGRAM_STARTS.some((start) => raw.startsWith(start) || raw.includes(`\n${start}`));

/** The stretches of a bulk file's patch that read like code, until they pass `maxBytes`. */
export function codeIn(file: FileVersion, raw: string, maxBytes: number): string[] {
  const stretches: string[] = [];
  let bytes = 0;
  for (const [text] of isBinary(file, raw) ? raw.matchAll(TEXT_RUN) : [[raw]]) {
    let end = 0;
    for (const { index } of text.matchAll(CODE)) {
      const start = Math.max(end, index - AROUND_CODE_BYTES);
      const earlier = end > 0 && start === end ? stretches.pop() : '';
      end = index + AROUND_CODE_BYTES;
      stretches.push(earlier + text.slice(start, end));
      bytes += end - start;
      if (bytes > maxBytes) return stretches;
    }
  }
  return stretches;
}

/** Where the patch of a lock file fetches packages from, which is how one brings in code. It stops past `maxBytes`. */
export function hostsIn({ path }: FileVersion, raw: string, maxBytes: number): string[] {
  if (!LOCK_FILE.test(posix.basename(path))) return [];
  const hosts = new Set<string>();
  for (const [, host = ''] of raw.matchAll(/:\/\/([\w.:@-]{1,200})/g)) if (hosts.add(host).size > maxBytes) break;
  return [...hosts];
}
