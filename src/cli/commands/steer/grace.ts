import type { Command } from 'commander';
import { steer, steering } from '../../shared/steering.js';

export function define(command: Command): void {
  steering(command)
    .argument('[duration]', "the length of the last round (default: the spec's budget.grace, else 15m)")
    .action((id, duration, options) => steer(id, 'grace', duration, options));
}
