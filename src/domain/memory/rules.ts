import { jsonBytes, oneLine } from '../common/text.js';
import type { Rule } from './archive.js';

/** A rule as a model proposes it. */
export type Lesson = Omit<Rule, 'id' | 'round'>;
export type RetiredRule = Rule & { reason: string };

/** For the shared rules, and for each role's own. */
const MAX_RULES = 20;
const MAX_RULES_BYTES = 2400;
const MAX_RULE_BYTES = 300;
const MAX_REASON_BYTES = 200;

export function describeRule({ id, rule, because, round }: Rule): string {
  return `#${id} ${rule} (round ${round}: ${because})`;
}

export function rulesFor(role: string, rules: readonly Rule[]): Rule[] {
  return rules.filter((rule) => rule.role === undefined || rule.role === role);
}

/** Only case, spacing and closing punctuation are ignored: one word, such as "not", can reverse a rule. */
function essence(text: string): string {
  return text
    .toLowerCase()
    .replace(/[`"'.,;!]+(?=\s|$)|(?<=^|\s)[`"']+/g, '')
    .replace(/\s+/g, ' ');
}

/** A rule that is learned again keeps its number and round, and counts as the newest. */
export function learn(
  known: readonly Rule[],
  lessons: readonly Lesson[],
  { round, nextId }: { round: number; nextId: number },
): { rules: Rule[]; learned: Rule[] } {
  let rules = [...known];
  const learned: Rule[] = [];
  for (const lesson of lessons) {
    const rule = oneLine(lesson.rule, MAX_RULE_BYTES);
    const twins = rules.filter(
      (other) => essence(other.rule) === essence(rule) && (!other.role || !lesson.role || other.role === lesson.role),
    );
    const [twin] = twins;
    if (twin) {
      const role = lesson.role && twin.role;
      const paths = twin.paths && lesson.paths && [...new Set([...lesson.paths, ...twin.paths])].slice(0, 10);
      rules = [...rules.filter((other) => !twins.includes(other)), { ...twin, role, paths }];
    } else {
      const because = oneLine(lesson.because, MAX_REASON_BYTES);
      const fresh = { ...lesson, rule, because, id: nextId + learned.length, round };
      rules.push(fresh);
      learned.push(fresh);
    }
  }
  return { rules, learned };
}

/** Splits off the rules that `reasonFor` gives a reason to retire, and then each owner's oldest beyond the caps. */
export function prune(
  rules: readonly Rule[],
  reasonFor: (rule: Rule) => string | undefined,
): { rules: Rule[]; retired: RetiredRule[] } {
  const kept: Rule[] = [];
  const retired: RetiredRule[] = [];
  for (const rule of rules.toReversed()) {
    const owned = [rule, ...kept.filter((other) => other.role === rule.role)];
    const full = owned.length > MAX_RULES || jsonBytes(owned.map(describeRule).join('\n- ')) > MAX_RULES_BYTES;
    const reason = reasonFor(rule) ?? (full ? 'Newer rules took its place.' : undefined);
    if (reason) retired.unshift({ ...rule, reason });
    else kept.unshift(rule);
  }
  return { rules: kept, retired };
}
