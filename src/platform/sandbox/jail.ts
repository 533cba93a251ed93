import type { Readable, Writable } from 'node:stream';
import type { Command, Exit } from './command.js';
import type { Limits } from './limits.js';
import type { Scratch } from './scratch.js';
import type { System } from './system.js';

/** What an operating system provides. Turns, time-outs, output and services are the same on all. */
export interface Jail {
  /** `shared`: several processes will run in it and must reach each other. */
  openSegment(options: { hosts: string[]; shared: boolean }): Promise<Segment>;
  close(): Promise<void>;
}

export interface JailSettings {
  env: NodeJS.ProcessEnv;
  limits: Limits;
  /** For the jail's own files. No command can write to it. */
  folder: string;
  system(): System;
}

/** One private network, with a way out to the hosts that it was opened with. */
export interface Segment {
  launch(command: Command, scratch: Scratch, wiring: Wiring): Promise<Jailed>;
  /** Destinations that were asked for and not allowed. */
  refused: ReadonlySet<string>;
  close(): Promise<void>;
}

/** 'merged': standard error goes to `stdout`, in the order written. 'duplex': as 'apart', with standard input. */
export type Wiring = 'merged' | 'apart' | 'duplex';

/** A sandbox that is set up. Its script waits for `begin`. */
export interface Jailed {
  stdin: Writable | null;
  stdout: Readable;
  stderr: Readable | null;
  begin(): void;
  kill(): void;
  /** Resolves once all its processes are dead. */
  exit: Promise<Exit>;
  /** Names the limit on processes or memory that it is over, if any. */
  excess(): Promise<string | undefined>;
}
