import { InvalidArgumentError, Option } from 'commander';

export const DEFAULT_SPEC = 'pawl.yaml';

export function jsonOption(what = 'the status'): Option {
  return new Option('--json', `print ${what} as one JSON document`);
}

export function number(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('Give a number.');
  return Number(text);
}

export function integer(least: number, most = Number.MAX_SAFE_INTEGER): (text: string) => number {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  return (text) => {
    const value = /^\d+$/.test(text) ? Number(text) : Number.NaN;
    if (!(value >= least && value <= most)) throw new InvalidArgumentError(`Give a whole number ${range}.`);
    return value;
  };
}
