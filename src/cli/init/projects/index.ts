import { randomUUID } from 'node:crypto';
import { freezeBase } from '../../../activities/episode/freeze.js';
import type { Host } from '../../../activities/host.js';
import type { CommitHash } from '../../../domain/common/hashes.js';
import type { WorkspaceConfig } from '../../../domain/spec/config.js';
import type { Spec } from '../../../domain/spec/spec.js';
import { findProgram } from '../../../runtime/programs/programs.js';
import { cargo, go, make } from './compiled.js';
import { node } from './node.js';
import type { Project, ProjectView } from './project.js';
import { python } from './python.js';

export type { Project, WrittenStage } from './project.js';

/** Go and Rust repositories often have a package.json for their site, and any may have a script in Python. */
const ECOSYSTEMS = [go, cargo, node, python];

/** The first project that has tests. Failing that, Make may know how to test one that has none of the usual kind. */
export async function recognize(view: ProjectView): Promise<{ project?: Project; others: string[] }> {
  const found = (await Promise.all(ECOSYSTEMS.map((look) => look(view)))).filter((each) => each !== undefined);
  const chosen = found.find(({ test }) => test) ?? found[0];
  const others = found.filter((each) => each !== chosen).map(({ name }) => name);
  const made = chosen?.test ? undefined : await make(view);
  if (!chosen || !made?.test) return { project: chosen ?? made, others };
  return { project: { ...chosen, name: `${chosen.name} and Make`, test: made.test }, others };
}

export interface ProjectSurvey {
  commit: CommitHash;
  paths: ReadonlySet<string>;
  project?: Project;
  notices: string[];
}

async function viewOf(host: Host, config: WorkspaceConfig): Promise<ProjectView> {
  const repository = await host.workspaces.repository(config);
  return {
    paths: new Set((await repository.listFiles(config.base.tree)).map(({ path }) => path)),
    read: async (path) => new TextDecoder().decode(await repository.readFile(config.base.tree, path)),
    hasProgram: async (name) => Boolean(await findProgram(name, host.env)),
  };
}

/** Looks at the commit and not at the checkout, since that is what a run gets. */
export async function survey(host: Host, spec: Spec, signal: AbortSignal): Promise<ProjectSurvey> {
  const id = `init-${randomUUID()}`;
  try {
    const { config, notices } = await freezeBase(host, id, spec, signal);
    const view = await viewOf(host, config);
    const { project, others } = await recognize(view);
    if (others.length > 0) notices.push(`Also found, and left out of the spec: ${others.join(', ')}.`);
    return { commit: config.base.commit, paths: view.paths, project, notices };
  } finally {
    await host.workspaces.discard(id);
  }
}
