import { z } from 'zod';
import { oneLine } from '../../common/text.js';
import { defineKind, runFields, shellCommand } from './kind.js';

const ORACLE_FIELDS = ['build', 'start', 'port', 'ready', 'markers', 'plant', 'control', 'oracle'] as const;
const NEEDED = {
  oracle: {
    start: 'Give the command that starts the target',
    port: 'Give the TCP port on which the target listens',
    oracle: 'Give the command that tells whether a reproduction fired',
  },
  test: { run: "Give the command that runs the project's tests" },
};

export const findings = defineKind(
  z
    .strictObject({
      kind: z.literal('findings'),
      proof: z
        .enum(['oracle', 'test'])
        .default('oracle')
        .describe('`oracle`: it fires against a running target. `test`: a test fails before its fix and passes after.'),
      run: shellCommand.optional().describe("The project's tests. They must pass with each proposed fix."),
      build: shellCommand.optional().describe('Builds the target, after `setup` and after any fix is applied.'),
      start: shellCommand.optional().describe('Runs the target in the foreground.'),
      port: z.int().min(1024).max(65_535).optional().describe('The one TCP port that a reproduction can reach.'),
      ready: shellCommand.optional().describe('Exits 0 once the target is up. Default: the port is open.'),
      markers: z
        .array(z.string().regex(/^[a-z][a-z0-9_]{0,31}$/, 'A marker has a name like "private_note"'))
        .max(50)
        .optional()
        .describe('Further markers besides `$PAWL_MARKER`, each at `$PAWL_MARKER_NAME`.'),
      plant: shellCommand
        .optional()
        .describe('Plants the markers once the target is up. Without it, `start` gets them.'),
      control: shellCommand
        .optional()
        .describe('Ordinary use, in place of a reproduction. The oracle must stay quiet.'),
      oracle: shellCommand.optional().describe('Prints `fired: EFFECT` for each harm that it sees, and exits 0.'),
      distinctBy: z
        .enum(['fix', 'effect'])
        .default('fix')
        .describe('What tells two findings apart. `effect` trusts the oracle to name each flaw, and needs no fixes.'),
      target: z.int().positive().optional().describe('The goal is accepted at this many findings.'),
      ...runFields,
    })
    .superRefine((stage, { addIssue }) => {
      const has = (field: string) => stage[field as keyof typeof stage] !== undefined;
      const refuse = (field: string, message: string) => addIssue({ code: 'custom', path: [field], message });
      for (const [field, message] of Object.entries(NEEDED[stage.proof])) if (!has(field)) refuse(field, message);
      const unused = stage.proof === 'test' ? ORACLE_FIELDS.filter(has) : [];
      if (stage.proof === 'test' && stage.distinctBy === 'effect')
        refuse('distinctBy', 'A test has no effect. Remove it');
      for (const field of unused) refuse(field, 'Only `proof: oracle` uses it. Remove it');
    }),
  (stage) => ({
    label: 'findings',
    brief: (['build', 'start', 'port', 'markers', 'plant', 'control', 'oracle', 'run'] as const)
      .flatMap((field) =>
        stage[field] ? `${field === 'run' ? 'tests' : field} \`${oneLine(String(stage[field]), 120)}\`` : [],
      )
      .join(', '),
    assurance: 'executable',
    objective: { direction: 'maximize', target: stage.target },
    noisy: false,
    judgeCommands: [stage.oracle, stage.plant, stage.control, stage.run].flatMap((command) => command ?? []),
    workCommands: [stage.build, stage.start].flatMap((command) => command ?? []),
  }),
);
