// The checks of a receipt. One with `counts` has a finding for each test, and one without is judged as a whole.

import type { Check, Receipt, TestFinding } from 'heddle/pack';
import { clip } from '../../../lib/clip.ts';
import { formatCount, plural } from '../../../lib/format.ts';
import { describeServer, FINDINGS, type Row } from '../../../lib/receipt.ts';
import { type Content, html } from './html.ts';
import { aside, badge, block, code, judged, MAX_TEXT_LENGTH, rows, stepLink, type Tone } from './parts.ts';

type Finding = TestFinding['finding'];

const TONES: Readonly<Record<Row['tone'], Tone>> = {
  good: 'good',
  error: 'bad',
  warning: 'warn',
  plain: 'plain',
  dim: 'plain',
};

/** Where a terminal's row needs no words, since the verdict's reason has them. */
const MEANINGS: Readonly<Partial<Record<Finding, string>>> = {
  regression: 'fails with this change, and did not before',
  proof: 'fails without this change, and passes with it',
};

const FAULTS: readonly Finding[] = ['regression', 'bypassed', 'removed', 'unsteady', 'unexplained'];

/** A test that was updated, or that failed before too, is no fault of the work. */
export function holds(check: Check): boolean {
  const { passed, chosenBy, counts, passedOnOriginals, provesNothing, trouble, environment, isPartial } = check;
  if (trouble || environment || isPartial) return false;
  if (!counts) return passed && passedOnOriginals !== false && !provesNothing;
  return (passed || (chosenBy !== 'user' && !!counts.passed)) && !FAULTS.some((finding) => counts[finding]);
}

function stateOf(check: Check): Content {
  if (check.environment) return badge('warn', 'cannot run');
  if (check.isPartial && !check.exitCode) return badge('warn', 'cut short');
  if (check.passed) return badge(holds(check) ? 'good' : 'warn', 'passed');
  return holds(check) ? badge('plain', 'as before') : badge('bad', 'failed');
}

function remarks({
  kind,
  passed,
  counts,
  passedOnOriginals,
  provesNothing,
  trouble,
  environment,
  isPartial,
  live,
}: Check) {
  const asWhole = [
    passedOnOriginals === true && badge('good', 'Passes with the altered files put back as they were'),
    passedOnOriginals === false && badge('bad', 'Fails with the altered files put back as they were'),
    passed && provesNothing && !live && badge('warn', "Shows nothing about this run's work"),
    kind === 'exercise' && provesNothing === false && badge('good', "Fails without this run's changes, as it should"),
  ];
  return [
    environment && badge('warn', clip(environment, MAX_TEXT_LENGTH)),
    isPartial && badge('warn', 'Some of its tests were left out, for lack of time'),
    trouble && badge('warn', `Could not be tried with the original files, because ${clip(trouble, MAX_TEXT_LENGTH)}`),
    ...(counts ? [passed && provesNothing && badge('plain', 'None of its tests fails without the change')] : asWhole),
  ].map((remark) => remark && html`<p class="finding">${remark}</p>`);
}

const findings = ({ tests = [], counts }: Check): Content =>
  Object.entries(FINDINGS).map(([finding, { label, text, tone }]) => {
    const listed = tests.filter((test) => test.finding === finding);
    const more = (counts?.[finding as Finding] ?? 0) - listed.length;
    const named = listed.map(({ name, message }) => [
      html`<p>${code(name)}</p>`,
      finding !== 'proof' && block(message ?? ''),
    ]);
    const meaning = (MEANINGS[finding as Finding] ?? text).replace(/^./, (first) => first.toUpperCase());
    return (
      listed.length > 0 &&
      judged(badge(TONES[tone], label), [
        aside(`${meaning}:`),
        named,
        more > 0 && aside(`And ${formatCount(more)} more.`),
      ])
    );
  });

function check(one: Check): Content {
  const { kind, name, chosenBy, passed, output, exitCode, counts, runner, seconds } = one;
  const onOriginals = !counts && one.passedOnOriginals === false;
  const facts = [
    exitCode !== undefined && `exit code ${exitCode}`,
    runner && counts && `${plural(counts.passed ?? 0, 'test')} passed`,
    runner,
    describeServer(one),
    seconds !== undefined && `${seconds} s`,
  ];
  const isOpen = onOriginals || (!passed && !holds(one));
  return judged(stateOf(one), [
    html`<p class="lead">${kind === 'command' ? code(name) : clip(name, MAX_TEXT_LENGTH)}</p>`,
    aside([
      html`<span class="capital">${kind}</span> chosen by <strong>the ${chosenBy}</strong>`,
      facts.map((fact) => fact && ` · ${fact}`),
    ]),
    remarks(one),
    findings(one),
    output.trim() &&
      html`<details${isOpen && html` open`}><summary>Output${onOriginals && ' with the originals'}</summary>${block(output)}</details>`,
  ]);
}

export const checks = ({ checks: all, commands }: Receipt): Content => [
  rows(all.map(check)) || aside('Heddle ran no check on the final tree.'),
  commands.length > 0 && html`<h3>What the model ran after its last change</h3>`,
  rows(
    commands.map(({ step, command, exitCode }) =>
      judged(
        badge(exitCode === 0 ? 'good' : 'bad', `exit ${exitCode}`),
        html`<div class="line">${code(command)}${stepLink(step)}</div>`,
      ),
    ),
  ),
];
