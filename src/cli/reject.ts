import type { Command } from 'commander';
import { steer, steering } from './steering.js';

export function define(command: Command): void {
  steering(command)
    .argument('<reason...>', 'what is wrong with it, which the orchestrator is told')
    .action((id, words: string[], options) => steer(id, 'reject', words.join(' '), options));
}
