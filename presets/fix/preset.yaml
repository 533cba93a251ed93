description: Make failing tests pass, keeping partial progress.
lastStage: { kind: tests }
