import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { LOOPBACK } from './settings.js';

/** No DNS server decides where these lead. Any port will do, since `ssh -L` may change it. */
const OWN_HOST = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
const REFUSAL = "Pawl's Temporal UI answers only at localhost, 127.0.0.1 or [::1], and only to its own pages.\n";

/** A page on another port of this machine is foreign too: any user can serve one, and it shares the UI's cookies. */
function isOwnRequest({ method, url, headers, headersDistinct }: IncomingMessage): boolean {
  const { host = '', origin, 'sec-fetch-site': site = 'none', 'sec-fetch-dest': destination } = headers;
  if (!OWN_HOST.test(host) || headersDistinct.host?.length !== 1 || !url?.startsWith('/')) return false;
  if (origin !== undefined && origin !== `http://${host}`) return false;
  const followsLink = method === 'GET' && destination === 'document';
  return site === 'none' || site === 'same-origin' || followsLink;
}

function forward(incoming: IncomingMessage, outgoing: ServerResponse, port: number): void {
  const { method, url: path, headers } = incoming;
  const inner = request({ host: LOOPBACK, port, method, path, headers }, (answer) => {
    outgoing.writeHead(answer.statusCode ?? 502, answer.rawHeaders);
    pipeline(answer, outgoing, () => {});
  });
  inner.on('error', () => outgoing.destroy());
  outgoing.once('close', () => outgoing.writableFinished || inner.destroy());
  incoming.pipe(inner);
}

/** Serves a connection to the UI. Each of its requests is checked. */
export function uiProxy(port: number): (caller: Socket) => void {
  const server = createServer((incoming, outgoing) => {
    if (isOwnRequest(incoming)) return forward(incoming, outgoing, port);
    outgoing.writeHead(403, { 'content-type': 'text/plain', connection: 'close' }).end(REFUSAL);
  });
  return (caller) => {
    server.emit('connection', caller);
    caller.resume();
  };
}
