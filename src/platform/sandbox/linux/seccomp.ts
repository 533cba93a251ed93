import { constants } from 'node:os';
import { BadInput } from '../../../domain/common/errors.js';

/** From the kernel's audit.h and system call tables. */
const ARCHITECTURES: Record<string, { id: number; clone: number; unshare: number; socket: number; keys: number[] }> = {
  x64: { id: 0xc000003e, clone: 56, unshare: 272, socket: 41, keys: [248, 249, 250] },
  arm64: { id: 0xc00000b7, clone: 220, unshare: 97, socket: 198, keys: [217, 218, 219] },
};
const IO_URING_SETUP = 425;
const CLONE3 = 435;
const X32_BIT = 0x40000000;
const CLONE_NEWUSER = 0x10000000;
const AF_VSOCK = 40;

/** Classic BPF over `struct seccomp_data`. */
type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, value: number];
const [LOAD, IF_EQUAL, IF_ANY_BIT, RETURN] = [0x20, 0x15, 0x45, 0x06];
const [CALL, ARCHITECTURE, FIRST_ARGUMENT] = [0, 4, 16];

const load = (offset: number): Instruction => [LOAD, 0, 0, offset];
const when = (test: number, value: number, ...then: Instruction[]): Instruction[] => [
  [test, 0, then.length, value],
  ...then,
];
const fail = (errno: number): Instruction => [RETURN, 0, 0, 0x50000 | errno];
const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000];

/**
 * Closes what namespaces leave open: new user namespaces, in which read-only mounts can be undone; the worker's
 * keyrings; and sockets to a hypervisor. clone3 and io_uring would hide their arguments from this filter, so they look
 * unimplemented, and programs fall back to the calls that it can judge.
 */
export function seccompFilter(): Buffer {
  const calls = ARCHITECTURES[process.arch];
  if (!calls) throw new BadInput(`Pawl has no sandbox for ${process.arch}. Run it on x64 or arm64.`);
  const { ENOSYS, EPERM } = constants.errno;
  const refuseArgument = (call: number, test: number, value: number) =>
    when(IF_EQUAL, call, load(FIRST_ARGUMENT), ...when(test, value, fail(EPERM)), ALLOW);
  const program: Instruction[] = [
    load(ARCHITECTURE),
    [IF_EQUAL, 1, 0, calls.id],
    fail(ENOSYS),
    load(CALL),
    ...when(IF_ANY_BIT, X32_BIT, fail(ENOSYS)),
    ...[CLONE3, IO_URING_SETUP, ...calls.keys].flatMap((call) => when(IF_EQUAL, call, fail(ENOSYS))),
    ...refuseArgument(calls.clone, IF_ANY_BIT, CLONE_NEWUSER),
    ...refuseArgument(calls.unshare, IF_ANY_BIT, CLONE_NEWUSER),
    ...refuseArgument(calls.socket, IF_EQUAL, AF_VSOCK),
    ALLOW,
  ];
  const words = program.flatMap(([code, ifTrue, ifFalse, value]) => [code | (ifTrue << 16) | (ifFalse << 24), value]);
  return Buffer.from(Uint32Array.from(words).buffer);
}
