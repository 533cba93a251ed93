export const TASK_QUEUE = 'pawl';

/** By these, episodes can be listed and filtered. A server that lacks them runs episodes all the same. */
export const SEARCH_ATTRIBUTES = [
  { name: 'PawlRepository', type: 'KEYWORD' },
  { name: 'PawlState', type: 'KEYWORD' },
  { name: 'PawlRound', type: 'INT' },
  { name: 'PawlScore', type: 'DOUBLE' },
  { name: 'PawlUsd', type: 'DOUBLE' },
] as const;
