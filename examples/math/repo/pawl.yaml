# Problem 2 of the 2001 International Mathematical Olympiad.
goal: >
  Prove that a/sqrt(a^2 + 8bc) + b/sqrt(b^2 + 8ca) + c/sqrt(c^2 + 8ab) >= 1 for all positive real numbers a, b and c.

preset: math # refute claims.txt, then three graders give proof.md 0 or 7

budget: { time: 2h, rounds: 6, usd: 20 }
