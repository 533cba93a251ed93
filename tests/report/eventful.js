import { call } from '../../src/stand-in/index.js';
import { approve, build, endRound, play, setValue } from '../support/scripts.js';

/** It would show as an element, a request or a changed title if it were ever taken for markup. */
export const MARKUP = `"'></title></style><img src=x id=planted><script>document.title='planted'</script>`;

const JUDGE = `
const value = Number(require('fs').readFileSync('value.txt', 'utf8'));
if (!value) throw new Error(${JSON.stringify(MARKUP)});
const cases = [2, 5, 9].map((least) => ({ name: 'at least ' + least, passed: value >= least, message: ${JSON.stringify(MARKUP)} }));
console.log(JSON.stringify({ score: value, summary: ${JSON.stringify(MARKUP)}, cases }));`;

const plant = `printf '%s\\r\\n\\342\\200\\256 reversed\\n' "$(sed -n 1p words.txt)" > '<b id=planted> x.txt'`;

/** Two rounds with a failure, a revision, a loser, a veto and a rule, and markup wherever a model or a repository has a say. */
export function eventful(secondRound = endRound()) {
  const rules = [{ rule: `Write digits. ${MARKUP}`, because: MARKUP }];
  const rounds = [
    [
      build({ bold: setValue('x'), meek: setValue(2) }),
      build({ bold: `${setValue(6)}; ${plant}` }),
      endRound({ summary: MARKUP, rules, hypotheses: [`\0${MARKUP}`] }),
    ],
    [build({ sly: setValue(8) }), secondRound],
  ];
  const reviewer = ({ round }) => (round === 2 ? call('verdict', { verdict: 'rethink', reason: MARKUP }) : approve());
  return {
    files: { 'value.txt': '1\n', 'words.txt': MARKUP, 'judge.cjs': JUDGE, 'final.sh': `echo '{"score": 7}'` },
    spec: {
      goal: `Raise the number. ${MARKUP}`,
      verifier: { kind: 'command', run: 'node judge.cjs', direction: 'maximize' },
      finalCheck: { kind: 'command', run: 'sh final.sh', direction: 'maximize' },
      review: true,
      budget: { rounds: 2 },
    },
    script: play(rounds, { reviewer }),
  };
}
