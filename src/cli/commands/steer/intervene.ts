import type { Command } from 'commander';
import { steer, steeringWithText } from '../../shared/steering.js';

export function define(command: Command): void {
  steeringWithText(
    command,
    '<text...>',
    "reaches the orchestrator's next model call, and stays in the state for later rounds",
  ).action((id, words: string[], options) => steer(id, 'intervene', words.join(' '), options));
}
