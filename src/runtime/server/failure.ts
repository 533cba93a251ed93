import { BadInput, messageOf } from '../../domain/common/errors.js';
import { clipMiddle } from '../../domain/common/text.js';

/** SQLite's words for a file that is garbage, is cut short or is empty. */
const DAMAGED_DATABASE = /file is not a database|disk image is malformed|malformed database schema|no such table/;

interface Attempt {
  folder: string;
  log: string;
  bwrap: string | undefined;
}

/** Why the server did not start, with the fix if its log shows one. */
export async function startFailure(cause: unknown, { folder, log, bwrap }: Attempt): Promise<Error> {
  const excerpt = clipMiddle(log.trim(), 2000);
  if (bwrap && log.startsWith('bwrap: ')) {
    const { explainFailure } = await import('../../platform/sandbox/linux/programs.js');
    return new BadInput(explainFailure(bwrap, excerpt));
  }
  if (DAMAGED_DATABASE.test(log)) {
    return new BadInput(
      `The embedded Temporal server's database is damaged. Move the folder ${folder} away. Episodes then go on from ` +
        `the store with \`pawl run --id ID\`; only their histories are lost.\n${excerpt}`,
    );
  }
  return new Error(`The embedded Temporal server in ${folder} did not start: ${messageOf(cause)}\n${excerpt}`, {
    cause,
  });
}
