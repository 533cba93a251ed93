import { setTimeout as sleep } from 'node:timers/promises';
import { Fraction } from 'fraction.js';
import { init, killThreads, type Z3_ast, type Z3_context, Z3_lbool } from 'z3-solver';
import { Algebraic, type Real } from './algebraic.js';
import { checkPoint, POINT_STEPS } from './check.js';
import { Evaluator } from './evaluate.js';
import type { Claim } from './language.js';
import { NoValue, type StepMeter } from './meter.js';
import type { RefutationResult } from './search.js';
import { counterexampleQuery, solverName } from './smt.js';

type Z3Api = Awaited<ReturnType<typeof init>>;

/** Z3 counts its own work, so `rlimit` gives the same answer on a busy machine. Processor time is for where it does not. */
const LIMITS = { rlimit: '3000000', memory_max_size: '1024' };
const MAX_PROCESSOR_MS = 4000;
const RECHECK_STEPS = 50 * POINT_STEPS;

/** Z3, which only suggests points: it refutes a claim when exact arithmetic agrees. */
export class Solver {
  private api?: Z3Api;

  async attack(claim: Claim): Promise<RefutationResult> {
    const none = (message: string) => ({ refuted: false, message });
    const query = counterexampleQuery(claim);
    if (!query) return none('it cannot be put to Z3');
    this.api ??= await init();
    const { Z3 } = this.api;
    for (const [name, value] of Object.entries(LIMITS)) Z3.global_param_set(name, value);
    const context = Z3.mk_context(Z3.mk_config());
    const solver = Z3.mk_solver(context);
    Z3.solver_inc_ref(context, solver);
    Z3.solver_from_string(context, solver, query);

    const answer = await withinProcessorTime(Z3.solver_check(context, solver));
    if (answer === undefined) {
      await this.close();
      return none('Z3 gave up');
    }
    try {
      if (answer === Z3_lbool.Z3_L_FALSE) return { ...none('Z3 found none'), tested: true };
      if (answer !== Z3_lbool.Z3_L_TRUE) return none('Z3 gave up');
      const model = Z3.solver_get_model(context, solver);
      Z3.model_inc_ref(context, model);
      const evaluator = new Evaluator();
      const point = new Map<string, Real>();
      const check = evaluator.meter.attempt(RECHECK_STEPS, () => {
        for (const [index, { name, sort }] of claim.variables.entries()) {
          const type = sort === 'integer' ? Z3.mk_int_sort(context) : Z3.mk_real_sort(context);
          const constant = Z3.mk_const(context, Z3.mk_string_symbol(context, solverName(index)), type);
          const value = Z3.model_eval(context, model, constant, true);
          point.set(name, (value && readNumber(Z3, context, value, evaluator.meter)) ?? evaluator.meter.giveUp());
        }
        return checkPoint(evaluator, claim, point, RECHECK_STEPS);
      });
      if (typeof check === 'string' || check instanceof NoValue) return none('a point from Z3 could not be confirmed');
      return { refuted: true, message: `${check.counterexample} (Z3, checked exactly)` };
    } finally {
      Z3.del_context(context);
    }
  }

  async close(): Promise<void> {
    if (this.api) await killThreads(this.api.em);
    this.api = undefined;
  }
}

async function withinProcessorTime<T>(work: Promise<T>): Promise<T | undefined> {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < MAX_PROCESSOR_MS * 1000) {
    const result = await Promise.race([work, sleep(100, undefined)]);
    if (result !== undefined) return result;
  }
  return undefined;
}

function readNumber(Z3: Z3Api['Z3'], context: Z3_context, value: Z3_ast, meter: StepMeter): Real | undefined {
  const fraction = (numeral: Z3_ast) => new Fraction(Z3.get_numeral_string(context, numeral));
  if (!Z3.is_algebraic_number(context, value)) return fraction(value);
  const near = fraction(Z3.get_algebraic_number_lower(context, value, 40));
  const polynomial = Z3.algebraic_get_poly(context, value);
  Z3.ast_vector_inc_ref(context, polynomial);
  const coefficients = Array.from({ length: Z3.ast_vector_size(context, polynomial) }, (_, power) =>
    BigInt(Z3.get_numeral_string(context, Z3.ast_vector_get(context, polynomial, power))),
  );
  return Algebraic.rootOfPolynomial(meter, coefficients, near);
}
