description: Make code faster while its tests keep passing.
lastStage: {kind: timing}
needsScore: End the verifier with the command to time, like `[npm test, node bench.js]`.
