/-- `f 1 + f 2 + ... + f n` -/
def sumTo (f : Nat → Nat) : Nat → Nat
  | 0 => 0
  | n + 1 => sumTo f n + f (n + 1)

/-- The sum of the first `n` cubes is the square of the sum of the first `n` numbers. -/
theorem nicomachus (n : Nat) : sumTo (· ^ 3) n = sumTo id n ^ 2 := sorry
