const MAX_NUMBER_BITS = 1 << 16;
const MAX_DEPTH = 600;

/** An expression has no value at a point, or none that can be afforded. Such a point refutes nothing. */
export class NoValue {
  constructor(readonly why: 'undefined' | 'too costly') {}
}

/** Bounds work by counting it. A clock would make a verdict depend on how busy the machine is. */
export class StepMeter {
  /** In steps of roughly a tenth of a microsecond. */
  spent = 0;
  private limit = Number.POSITIVE_INFINITY;

  /** Runs `work` with this many steps, and returns the reason if it has no value. */
  attempt<T>(steps: number, work: () => T): T | NoValue {
    const outer = this.limit;
    this.limit = Math.min(outer, this.spent + steps);
    try {
      return work();
    } catch (error) {
      if (error instanceof NoValue) return error;
      throw error;
    } finally {
      this.limit = outer;
    }
  }

  spend(steps: number): void {
    if (this.spent + steps > this.limit) this.giveUp();
    this.spent += steps;
  }

  spendOnProduct(bits: number, times = 1): void {
    this.spend(times * (1 + (bits / 512) ** 2));
  }

  /** Euclid's algorithm, which is also what it takes to reduce a fraction. */
  spendOnGcd(bits: number): void {
    this.spend((bits / 2) * (1 + bits / 2048));
  }

  admitBits(bits: number): void {
    if (bits > MAX_NUMBER_BITS) this.giveUp();
  }

  admitDepth(depth: number): void {
    if (depth > MAX_DEPTH) this.giveUp();
  }

  giveUp(): never {
    throw new NoValue('too costly');
  }
}
