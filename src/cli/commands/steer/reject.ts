import type { Command } from 'commander';
import { steer, steeringWithText } from '../../shared/steering.js';

export function define(command: Command): void {
  steeringWithText(command, '<reason...>', 'what is wrong with it, which the orchestrator is told').action(
    (id, words: string[], options) => steer(id, 'reject', words.join(' '), options),
  );
}
