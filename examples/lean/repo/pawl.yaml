goal: Prove the theorem in Cubes.lean.

verifier:
  kind: lean
  file: Cubes.lean # the statement is read from the base commit, whatever a candidate does to it

review: false # a reviewer has nothing to add to the kernel's check
budget: { time: 1h, rounds: 4, usd: 10 }
