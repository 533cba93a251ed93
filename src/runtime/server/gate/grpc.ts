import { connect, type Socket } from 'node:net';
import { LOOPBACK } from './settings.js';

/** Passes bytes on unread. No web page can use this port: it takes only HTTP/2 without TLS, which no browser speaks. */
export function relayGrpc(caller: Socket, port: number): void {
  const server = connect({ port, host: LOOPBACK, noDelay: true });
  server.on('error', () => caller.destroy());
  caller.once('close', () => server.destroy());
  caller.pipe(server).pipe(caller);
}
