description: Raise test coverage with new tests, leaving the source and the existing tests as they are.
defaults:
  addOnly: true
  editable:
    - "**/{test,tests,__tests__,spec,testdata}/**"
    - "**/*[._]{test,spec}.*"
    - "**/test_*.*"
lastStage: { kind: command, direction: maximize }
needsScore: End the verifier with a command that prints the coverage, and give its `metric`.
