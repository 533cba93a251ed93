import { resolve } from 'node:path';
import type { Command } from 'commander';
import { BadInput, messageOf } from '../../../domain/common/errors.js';
import { startStandIn } from '../../../stand-in/index.js';
import { manualScript } from '../../../stand-in/manual.js';
import { integer } from '../../shared/options.js';
import { print } from '../../view/terminal.js';

export function define(command: Command): void {
  command
    .requiredOption('--manual <folder>', 'write each request here, and wait for a reply file beside it')
    .option('--port <number>', 'the loopback port; default: a free one', integer(0, 65_535))
    .action(async ({ manual, port }: { manual: string; port?: number }) => {
      const folder = resolve(manual);
      const { url, env } = await manualScript(folder, (file) => print([`request ${file}`]))
        .then((script) => startStandIn({ script, port, keepRequests: false }))
        .catch((error) => {
          throw new BadInput(`Cannot start the stand-in: ${messageOf(error)}. Check --manual and --port.`);
        });
      const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
      print([`The stand-in is ready at ${url}. Requests go to ${folder}.`, `  ${variables.join(' ')} pawl run`]);
    });
}
