goal: >
  Pack 26 circles into the unit square, without overlap, for the largest sum of radii. The best known is about 2.636.
  pack.mjs must compute packing.json in under a minute, with Node alone, and give the same result on every run.

verifier:
  kind: command
  produce: node pack.mjs # the candidate's code runs first, in a sandbox of its own
  outputs: [packing.json] # the judge gets this file and nothing else of the candidate's
  run: node judge.mjs
  direction: maximize
  target: 2.635
  timeout: 2m

noise: { noisy: false } # a winner is run once more to confirm it, not sampled
budget: { time: 1h, rounds: 8, usd: 10 }
