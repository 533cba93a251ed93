description: Find bugs. Each is a test that fails before its fix and passes after.
lastStage: { kind: findings, proof: test }
