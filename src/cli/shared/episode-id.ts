import { randomBytes } from 'node:crypto';
import { InvalidArgumentError, Option } from 'commander';
import type { Status } from '../../domain/control/status.js';
import { episodeId } from '../../domain/spec/spec.js';

export function idOption(description: string): Option {
  return new Option('--id <id>', description).argParser((text) => {
    const { error } = episodeId.safeParse(text);
    if (error) throw new InvalidArgumentError(`${error.issues[0]?.message}.`);
    return text;
  });
}

/** The goal's first words and a few random digits, such as `make-the-parser-3fa2c1`. */
export function newEpisodeId(goal: string): string {
  const unaccented = goal.normalize('NFKD').replace(/\p{M}/gu, '');
  const words = unaccented.toLowerCase().match(/[a-z\d]{1,12}/g) ?? ['episode'];
  return [...words.slice(0, 3), randomBytes(3).toString('hex')].join('-');
}

/** An episode that was refused at the start leaves its id free for the mended spec. */
export function holdsItsId(status: Status | undefined): status is Status {
  return status !== undefined && !(status.state === 'failed' && status.rounds === 0 && status.spend.calls === 0);
}
