import { createLogUpdate } from 'log-update';
import type { Status } from '../../domain/control/status.js';
import type { Episodes } from '../../runtime/client/episodes.js';
import { narrator } from './narrator.js';
import { livePanel } from './screens.js';
import { isTerminal, type Line, print, render } from './terminal.js';

export interface Display {
  show(status: Status): Promise<void>;
  /** Lines that stay. They take the place of the live panel until the next `show`. */
  say(lines: Line[]): void;
}

/** On a terminal, milestones scroll past above a live panel. Anywhere else everything is a plain line. */
export function openDisplay(stream: NodeJS.WriteStream, episodes: Pick<Episodes, 'round'>): Display {
  const panel = isTerminal(stream) ? createLogUpdate(stream, { showCursor: true }) : undefined;
  const narrate = narrator(async (status, round) => (await episodes.round(status, round)).learned, {
    withMovements: !panel,
  });
  const say = (lines: Line[]) => {
    panel?.clear();
    print(lines, stream);
  };
  return {
    say,
    async show(status) {
      const news = await narrate(status);
      if (news.length > 0) say(news);
      if (status.current) panel?.(render(['', ...livePanel(status)], stream, stream.columns));
    },
  };
}
