import { isUtf8 } from 'node:buffer';

/** What may be one character of UTF-8, or else a stray byte. */
const SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}|[\x80-\xff]/g;

/** What a reader would miss, or a compiler take for the end of a line. */
const INVISIBLE = /(?!\r\n|[\n\t])[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

function escaped(character: string): string {
  const code = character.codePointAt(0) ?? 0;
  return code < 0x100 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u{${code.toString(16)}}`;
}

function decoded(raw: string): string | undefined {
  const bytes = Buffer.from(raw, 'latin1');
  return isUtf8(bytes) ? bytes.toString() : undefined;
}

/** Raw text (one character for each byte) as text in which every byte shows. It never takes fewer bytes than before. */
export function visible(raw: string): string {
  const text = decoded(raw) ?? raw.replace(SEQUENCE, (bytes) => decoded(bytes) ?? [...bytes].map(escaped).join(''));
  return text.replace(INVISIBLE, escaped);
}

/** A path on one line. */
export function visiblePath(path: string): string {
  return path.replace(/[\r\n\t]/g, escaped).replace(INVISIBLE, escaped);
}
