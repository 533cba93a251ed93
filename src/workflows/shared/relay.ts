import { condition } from '@temporalio/workflow';

/** Sends word of changes in the background, gathering those that come close together so that history stays short. */
export class Relay {
  private changed = false;
  private urgent = false;
  private sending = false;
  private closed = false;

  constructor(
    private readonly send: () => Promise<unknown>,
    private readonly delayMs: () => number,
  ) {
    void this.run();
  }

  touch(urgent = false): void {
    this.changed = true;
    this.urgent ||= urgent;
  }

  /** Sends nothing more, and waits for what is on its way. */
  async close(): Promise<void> {
    this.closed = true;
    await condition(() => !this.sending);
  }

  private async run(): Promise<void> {
    for (;;) {
      await condition(() => this.changed);
      if (!this.urgent)
        await condition(() => this.urgent, this.delayMs(), { summary: 'wait before the next status update' });
      if (this.closed) return;
      this.changed = this.urgent = false;
      this.sending = true;
      await this.send().catch(() => this.touch());
      this.sending = false;
    }
  }
}
