import { type Command, Option } from 'commander';
import { BadInput } from '../../../domain/common/errors.js';
import { number } from '../../shared/options.js';
import { steer, steering } from '../../shared/steering.js';

export function define(command: Command): void {
  steering(command)
    .argument('<candidate>', 'as `pawl status` names it, such as r3/greedy')
    .addOption(new Option('--pass', 'it is fit to be kept').conflicts('fail'))
    .option('--fail', 'it is not')
    .option('--score <number>', 'its score, if the human stage gives the score', number)
    .option('--comment <text>', 'your reason, which later rounds read')
    .action((id, candidate, { pass, fail, score, comment, json }) => {
      if (!pass && !fail) throw new BadInput('Give your verdict with --pass or --fail.');
      return steer(id, 'grade', { candidate, passed: Boolean(pass), score, comment }, { json });
    });
}
