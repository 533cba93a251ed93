/** The program that a command starts, detached, when nothing serves its home. */
import { placesOf } from '../places.js';
import { abortOnShutdown } from '../stop-signal.js';
import { Service } from './service.js';

const service = await Service.start(placesOf(process.env), { foreground: false, signal: abortOnShutdown() });
await service?.run();
process.exit();
