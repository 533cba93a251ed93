import { createHash } from 'node:crypto';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import writeFileAtomic from 'write-file-atomic';
import { parse } from 'yaml';
import { z } from 'zod';
import { messageOf } from '../domain/common/errors.js';
import type { Script } from './api.js';
import { calls, type ScriptedReply, say } from './replies.js';
import type { Seen } from './seen.js';

const POLL_MS = 100;

const replySchema = z
  .strictObject({
    text: z.string().trim().min(1).optional(),
    calls: z.array(z.strictObject({ name: z.string(), input: z.record(z.string(), z.unknown()) })).default([]),
  })
  .refine((reply) => reply.text || reply.calls.length > 0, 'Give `text`, `calls` or both');

/** A script that writes each request into `folder` and waits until someone writes the reply beside it. */
export async function manualScript(folder: string, onRequest: (file: string) => void): Promise<Script> {
  await mkdir(folder, { recursive: true });
  // Numbers go on from an earlier session's, whose replies must not answer new requests.
  let count = (await readdir(folder)).reduce((most, name) => Math.max(most, Number.parseInt(name, 10) || 0), 0);
  const stems = new Map<string, string>();

  return async (seen) => {
    // A client that tires of waiting asks again, and must not make the reply that is being written useless.
    const asked = JSON.stringify([seen.headers['x-pawl-agent'], seen.system, seen.body.messages]);
    const key = createHash('sha1').update(asked).digest('hex');
    let stem = stems.get(key);
    if (!stem) {
      const who = seen.agent.replace(/[^\w-]+/g, '-').slice(0, 60) || 'client';
      const name = `${String(++count).padStart(4, '0')}-${who}`;
      stem = join(folder, name);
      stems.set(key, stem);
      await writeFile(`${stem}.request.json`, JSON.stringify(seen.body, null, 2));
      await writeFileAtomic(`${stem}.request.md`, describe(seen, `${name}.reply.yaml`));
      onRequest(`${stem}.request.md`);
    }
    return awaitReply(stem, seen.signal);
  };
}

/** What the agent has not seen yet: everything at its first step, and afterwards the answers to its last turn. */
function describe(seen: Seen, replyName: string): string {
  const tools = (seen.body.tools ?? []).map(
    ({ name, description, input_schema }) => `### ${name}\n\n${description}\n\n${JSON.stringify(input_schema)}`,
  );
  return [
    `# ${seen.episode} round ${seen.round}, ${seen.agent}, step ${seen.step}`,
    ...(seen.step === 0 ? ['## System', seen.system, '## Tools', ...tools] : []),
    ...seen.results.map(({ text, isError }, at) => `## Result ${at + 1}${isError ? ' (error)' : ''}\n\n${text}`),
    ...seen.notes.map((text) => `## User\n\n${text}`),
    `## Your reply\n\nWrite ${replyName} with \`text: ...\`, \`calls: [{name: ..., input: {...}}]\` or both.\n`,
  ].join('\n\n');
}

async function awaitReply(stem: string, signal: AbortSignal): Promise<ScriptedReply> {
  let previous = '';
  let refused = '';
  for (;;) {
    const text = await readFile(`${stem}.reply.yaml`, 'utf8').catch(() => '');
    // Half a file can be valid YAML, so it must read the same twice.
    if (text && text === previous && text !== refused) {
      try {
        const reply = readReply(text);
        await rm(`${stem}.error.txt`, { force: true });
        return reply;
      } catch (error) {
        refused = text;
        await writeFileAtomic(`${stem}.error.txt`, `${messageOf(error)}\nFix the reply and save it again.\n`);
      }
    }
    previous = text;
    await sleep(POLL_MS, undefined, { signal });
  }
}

function readReply(yaml: string): ScriptedReply {
  const parsed = replySchema.safeParse(parse(yaml));
  if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
  const { text, calls: wanted } = parsed.data;
  const toolCalls = calls(...wanted.map(({ name, input }): [string, unknown] => [name, input]));
  return { content: [...(text ? say(text).content : []), ...toolCalls.content] };
}
