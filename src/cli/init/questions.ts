import { createInterface } from 'node:readline/promises';
import { print, screen } from '../view/terminal.js';
import { cancelled } from './interrupt.js';

/** Asks on a terminal. With nobody to ask, every question has its default answer. */
export class Questions {
  readonly canAsk: boolean;

  constructor(isAllowed: boolean) {
    this.canAsk = isAllowed && Boolean(process.stdin.isTTY && screen().isTTY);
  }

  /** Undefined for an empty answer. */
  async text(question: string): Promise<string | undefined> {
    if (!this.canAsk) return undefined;
    const terminal = createInterface({ input: process.stdin, output: screen() });
    // Ctrl-C and Ctrl-D close it.
    const closed = new AbortController();
    terminal.once('close', () => closed.abort());
    try {
      return (await terminal.question(`${question} `, { signal: closed.signal })).trim() || undefined;
    } catch {
      throw cancelled();
    } finally {
      terminal.close();
    }
  }

  /** Only a clear yes or no counts, and no answer is no. */
  async confirm(question: string): Promise<boolean> {
    for (;;) {
      const answer = (await this.text(`${question} [y/N]`)) ?? 'no';
      if (/^(y|yes|n|no)$/i.test(answer)) return /^y/i.test(answer);
    }
  }

  async choose<Key extends string>(question: string, choices: [key: Key, text: string][], usual: Key): Promise<Key> {
    if (!this.canAsk) return usual;
    print(['', question, ...choices.map(([, text], index) => `  ${index + 1}. ${text}`)]);
    const fallback = choices.findIndex(([key]) => key === usual) + 1;
    for (;;) {
      const choice = choices[Number((await this.text(`Choose [${fallback}]:`)) ?? fallback) - 1];
      if (choice) return choice[0];
    }
  }
}
