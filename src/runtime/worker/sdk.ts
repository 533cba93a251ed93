/** What both a worker and a replay need of Temporal's SDK. */
import { readFileSync } from 'node:fs';
import { DefaultLogger, type Logger, Runtime } from '@temporalio/worker';
import { packagePath } from '../../paths.js';

/** Made by `scripts/build.js`. Bundling at each start would take 2 s and 135 MB more. */
export const WORKFLOW_BUNDLE = { codePath: packagePath('dist/workflow-bundle.js') };

/** Names the code in that bundle, as in `0.2.0+3fa2c1d0`. A history replays only on the version that wrote it. */
export function workflowVersion(): string {
  return readFileSync(packagePath('dist/workflow-version.txt'), 'utf8');
}

/** For a process whose job is the worker. It handles signals itself, so that the server stops after the worker. */
export function installRuntime(options: { logger?: Logger; metricsAddress?: string } = {}): Runtime {
  const { logger = new DefaultLogger('WARN'), metricsAddress: bindAddress } = options;
  const logging = { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } as const;
  const metrics = bindAddress ? { metrics: { prometheus: { bindAddress, countersTotalSuffix: true } } } : {};
  return Runtime.install({ shutdownSignals: [], logger, telemetryOptions: { logging, ...metrics } });
}
