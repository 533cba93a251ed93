import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { GOAL, PEER_BUILDER } from './work.js';

export const PEER_PACKAGE = '@anthropic-ai/claude-agent-sdk';
const { dependencies } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));
export const PEER_VERSION = dependencies[PEER_PACKAGE];

/** Pawl's default for builders. Both sides are billed at its price. */
export const MODEL = 'claude-opus-5-6';

const QUIET = {
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  DISABLE_TELEMETRY: '1',
  DISABLE_ERROR_REPORTING: '1',
  DISABLE_AUTOUPDATER: '1',
};

/** The Claude Agent SDK with its default tools, in an empty home. It has no sandbox and takes no checkpoints. */
export class Peer {
  constructor(rig) {
    this.rig = rig;
    const [home, tmp] = [rig.folder(), rig.folder()];
    this.env = { ...rig.envFor(home), ...QUIET, TMPDIR: tmp, CLAUDE_CODE_TMPDIR: tmp, XDG_RUNTIME_DIR: tmp };
  }

  /** Runs `count` sessions at once from one host process, which is `pid` meanwhile. Resolves to their requests. */
  run(repo, work, count = 1) {
    const options = {
      cwd: repo,
      model: MODEL,
      allowedTools: ['Agent', 'Bash'],
      permissionMode: 'dontAsk',
      settingSources: [],
      agents: { builder: { description: 'Builds.', prompt: PEER_BUILDER } },
    };
    const args = [
      fileURLToPath(new URL('peer-host.js', import.meta.url)),
      JSON.stringify({ prompt: GOAL, options, count }),
    ];
    return this.rig.model.serve(work, () => {
      const child = this.rig.node(args, { cwd: repo, env: this.env });
      this.pid = child.pid;
      return child;
    });
  }
}
