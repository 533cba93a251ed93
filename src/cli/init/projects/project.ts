import type { Fields } from '../../../spec/shorthands.js';

/** A stage as a person would write it in a spec. */
export type WrittenStage = string | Fields;

/** The commit that a run would start from, and the machine that it would run on. */
export interface ProjectView {
  paths: ReadonlySet<string>;
  /** Empty if there is no such file. */
  read(path: string): Promise<string>;
  hasProgram(name: string): Promise<boolean>;
}

/** What one ecosystem's conventions suggest. None of it has been tried. */
export interface Project {
  name: string;
  setup: string[];
  /** Runs the tests, and only passes or fails. */
  test?: string;
  /** Runs them so that they report in JUnit XML. Its `setup` adds to the project's. */
  junit?: { run: string; report?: string; setup?: string[] };
  /** `script` is the harness, if it is one that Pawl would otherwise take for the work. */
  benchmark?: { stage: Fields; script?: string };
}

export function matching({ paths }: ProjectView, pattern: RegExp): string[] {
  return [...paths].filter((path) => pattern.test(path));
}

/** A harness that samples for a fixed time takes as long however fast the code is, so its own time says nothing. */
const SAMPLES_BY_ITSELF = /\b(tinybench|mitata|benny|vitest|pyperf|pytest|autorange)\b|['"]benchmark['"]/;

/** Whether less time for this script means faster code. */
export async function canBeTimed(view: ProjectView, script: string): Promise<boolean> {
  return view.paths.has(script) && !SAMPLES_BY_ITSELF.test(await view.read(script));
}
