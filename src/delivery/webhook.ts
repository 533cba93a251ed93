import type { Announcement } from '../domain/course.js';
import type { Status } from '../domain/status.js';

const TIMEOUT_MS = 10_000;

export async function callWebhook(url: string, announcement: Announcement, status: Status): Promise<void> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ ...announcement, status }),
    redirect: 'error',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
  if (!response.ok) throw new Error(`The webhook answered ${response.status}.`);
}
