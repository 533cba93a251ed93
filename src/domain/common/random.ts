/** Gives numbers in [0, 1). */
export type Random = () => number;

/** The same seed gives the same numbers on every host and in every replay. Not for secrets. */
export function seededRandom(seed: string): Random {
  // FNV-1a folds the seed into a counter, and MurmurHash3's finaliser scrambles each count.
  let counter = 0x811c9dc5;
  for (const character of seed) counter = Math.imul(counter ^ (character.codePointAt(0) ?? 0), 0x01000193);
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}
