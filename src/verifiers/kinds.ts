import type { CodeStage } from '../domain/stages/index.js';
import type { Verifier } from './verifier.js';

export async function verifierOf(stage: CodeStage): Promise<Verifier<CodeStage>> {
  return (await import(/* @vite-ignore */ `./${stage.kind}/index.js`)).verify;
}
