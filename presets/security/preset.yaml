description: Audit code that you own or may test. A finding counts when your oracle fires.
lastStage: { kind: findings, proof: oracle }
