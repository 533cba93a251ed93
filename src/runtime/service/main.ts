/** The program that a command starts, detached, when nothing serves its home. `pawl up` passes its `Owner` as JSON. */

import { abortOnShutdown } from '../../platform/system/stop-signal.js';
import { placesOf } from '../places.js';
import type { Owner } from './protocol.js';
import { HomeService } from './service.js';

const owner: Owner | undefined = process.argv[2] && JSON.parse(process.argv[2]);
// Its input closes when the owner dies, even by `kill -9`.
if (owner) process.stdin.resume().once('close', () => process.kill(process.pid, 'SIGKILL'));
const service = await HomeService.start(placesOf(process.env), { owner, signal: abortOnShutdown() });
await service?.run();
process.exit();
