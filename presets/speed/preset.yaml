description: Make code faster while its tests keep passing.
defaults:
  # What `timing` runs counts as the work, but the quickest way to speed up a benchmark is to empty it.
  protect:
    - "**/{bench,benches,benchmark,benchmarks}{,.*}"
    - "**/{bench,benchmark}[-_]*.*"
    - "**/*[-_.]{bench,benchmark}.*"
lastStage: { kind: timing }
needsScore: End the verifier with the command to time, like `[npm test, node bench.js]`.
