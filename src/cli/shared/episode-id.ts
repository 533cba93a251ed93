import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { InvalidArgumentError, Option } from 'commander';
import { BadInput } from '../../domain/common/errors.js';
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

export type SpecInput = Record<string, unknown>;

/** Throws unless the spec that is `given` now is the one that the episode was started with. */
export function refuseOtherSpec(id: string, given: SpecInput, earlier: SpecInput): void {
  const changed = Object.keys({ ...earlier, ...given }).filter(
    (key) => key !== 'specFile' && key !== 'fork' && !isDeepStrictEqual(given[key], earlier[key]),
  );
  if (changed.length === 0) return;
  throw new BadInput(
    `${id} was started with another spec: it differs in ${changed.join(', ')}. An episode's spec is frozen.\n` +
      `\`pawl fork ${id} SPEC\` goes on from its results with the new spec, and \`pawl resume ${id}\` with the old one.`,
  );
}
