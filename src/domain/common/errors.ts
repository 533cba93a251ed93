/** Something that the user must change. Its message names the cause and the fix, and it is never retried. */
export class BadInput extends Error {
  override readonly name = 'BadInput';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
