import type { Command } from 'commander';
import { steer, steering } from '../../shared/steering.js';

export function define(command: Command): void {
  steering(command).action((id, options) => steer(id, 'stop', undefined, options));
}
