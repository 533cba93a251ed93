import { expect, test } from 'vitest';
import { socketKey, uidsIn } from '../../src/runtime/server/gate/socket-table.js';

const key = socketKey({ address: '127.0.0.1', port: 0xc350 }, { address: '127.0.0.1', port: 7233 });
const [CALLER, GATE] = ['0100007F:C350', '0100007F:1C41'];
const row = (from, to, { state = '01', uid, inode = 4242 }) =>
  `  12: ${from} ${to} ${state} 00000000:00000000 00:00000000 00000000 ${`${uid}`.padStart(5)}        0 ${inode} 1 0000000000000000 20 4 30 10 -1\n`;
const uidIn = (...rows) => uidsIn(rows.join(''), new Set([key])).get(key);

test("a caller's uid comes from its own end of the connection, never the gate's", () => {
  expect(uidIn(row(GATE, CALLER, { uid: 1000 }), row(CALLER, GATE, { uid: 4294967294 }))).toBe(4294967294);
  expect(uidIn(row(GATE, CALLER, { uid: 1000 }))).toBeUndefined();
});

test('the same port at another address, or towards another port, is another caller', () => {
  expect(uidIn(row('0200007F:C350', GATE, { uid: 1000 }), row(CALLER, '0100007F:1C42', { uid: 1000 }))).toBeUndefined();
});

test('an IPv6 socket counts only if its addresses are IPv4-mapped', () => {
  const ipv6 = (prefix) => row(`${prefix}${CALLER}`, `${prefix}${GATE}`, { uid: 1000 });
  expect(uidIn(ipv6('0000000000000000FFFF0000'))).toBe(1000);
  expect(uidIn(ipv6('000000FD0000000000000000'))).toBeUndefined();
});

test('a closed socket, or a row that is cut short, belongs to no one', () => {
  for (const state of ['04', '05', '06']) expect(uidIn(row(CALLER, GATE, { state, uid: 0, inode: 0 }))).toBeUndefined();
  const whole = row(CALLER, GATE, { uid: 10001 });
  for (let length = 0; length < whole.length; length++)
    expect([undefined, 10001]).toContain(uidIn(whole.slice(0, length)));
});
