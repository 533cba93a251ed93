const CONTROL_SEQUENCE = String.raw`(?:\x1b\[|\x9b)[\d;:?=]*[@-~]`;
const TITLE_OR_LINK = String.raw`\x1b\][^\x07\x1b\x9c\n]*(?:\x07|\x1b\\|\x9c)`;
const SHORT_ESCAPE = String.raw`\x1b(?:[()#][A-Z\d]|[78=>cDEHM])`;
const ESCAPE_CODE = new RegExp(`${CONTROL_SEQUENCE}|${TITLE_OR_LINK}|${SHORT_ESCAPE}`, 'g');

/** Drops a terminal's colours, links and cursor moves in linear time, which `stripVTControlCharacters` does not. */
export function stripEscapeCodes(text: string): string {
  return text.replace(ESCAPE_CODE, '');
}
