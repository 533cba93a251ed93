import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import type { ActivityInterceptorsFactory } from '@temporalio/worker';
import { WORKER_DIED } from '../../domain/control/failure-policy.js';
import { namesIn } from '../../platform/system/files.js';
import { identify, isAlive, type ProcessId } from '../../platform/system/process-id.js';

/** A call's result is on its way to the server for a moment after the call has ended. */
const KEEP_AFTER_END_MS = 1000;

interface OpenCall {
  worker: ProcessId;
  taskToken: string;
}

/**
 * Notes each activity in a folder of this host while it runs. A worker that starts after a crash fails those that its
 * predecessor left, so that they are retried at once. Without the note, the server finds out by the heartbeat time-out.
 */
export class OpenCalls {
  private readonly worker = identify(process.pid);

  constructor(private readonly folder: string) {}

  readonly interceptor: ActivityInterceptorsFactory = ({ info }) => ({
    inbound: {
      execute: (call, next) => {
        const file = join(this.folder, randomUUID());
        try {
          mkdirSync(this.folder, { recursive: true, mode: 0o700 });
          writeFileSync(
            file,
            JSON.stringify({ worker: this.worker, taskToken: info.base64TaskToken } satisfies OpenCall),
          );
        } catch {
          // As on a full disk. It only makes a recovery slower.
        }
        return next(call).finally(() => setTimeout(() => rm(file).catch(() => {}), KEEP_AFTER_END_MS).unref());
      },
    },
  });

  async failThoseOfDeadWorkers(client: Client): Promise<void> {
    const fail = async (file: string) => {
      const { worker, taskToken }: OpenCall = JSON.parse(await readFile(file, 'utf8'));
      if (isAlive(worker)) return true;
      const failure = ApplicationFailure.retryable('Its worker died.', WORKER_DIED);
      await client.activity.fail(Buffer.from(taskToken, 'base64'), failure);
      return false;
    };
    const files = (await namesIn(this.folder)).map((name) => join(this.folder, name));
    // The server refuses the token of a call that has ended or timed out since.
    await Promise.all(files.map(async (file) => (await fail(file).catch(() => false)) || rm(file, { force: true })));
  }
}
