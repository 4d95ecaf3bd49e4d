import { createHash } from 'node:crypto';
import type { Verdict } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { formatCount } from '../../../lib/format.ts';
import { showsVerdict } from '../../../lib/receipt.ts';
import { describeQuestion } from '../../../lib/run.ts';
import { price } from '../ledger.ts';
import type { RunDetails } from '../run-details.ts';
import { changes } from './changes.ts';
import { checks, holds } from './checks.ts';
import type { Facts } from './facts.ts';
import { type Content, html, OPENING } from './html.ts';
import { aside, duration, prose, sign, type Tone } from './parts.ts';
import { views } from './pictures.ts';
import { altered, changedLines, citations, cost, criteria } from './receipt.ts';
import { STYLE } from './style.ts';
import { timeline } from './timeline.ts';

const MAX_ANSWER_LENGTH = 200_000;

const VERDICTS: Readonly<Record<Verdict, readonly [Tone, string]>> = {
  verified: ['good', 'Verified'],
  rejected: ['bad', 'Rejected'],
  unchecked: ['plain', 'Unchecked'],
};

const STATES: Readonly<Record<RunDetails['status'], string>> = {
  answered: '',
  running: 'This run is still going. The page shows it as it was when written.',
  queued: 'This run is waiting for a worker.',
  interrupted: 'This run was interrupted.',
  waiting: 'This run is waiting for an answer.',
  budget_exhausted: 'This run reached a limit.',
  no_decision: 'The model gave nothing usable.',
  failed: 'This run failed.',
  cancelled: 'This run was cancelled.',
};

const terms = (pairs: Readonly<Record<string, string>>) =>
  html`<dl>${Object.entries(pairs).map(([term, value]) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`)}</dl>`;

const share = <T>(items: readonly T[], counts: (item: T) => boolean) =>
  items.length > 0 ? `${items.filter(counts).length} of ${items.length}` : 'none';

const isQuestion = (run: RunDetails) =>
  run.status === 'answered' && run.verdict === 'unchecked' && run.files.length === 0 && !showsVerdict(run);

const headingOf = (run: RunDetails): readonly [Tone, string] =>
  isQuestion(run) ? ['plain', 'Answered'] : VERDICTS[run.verdict];

function banner(run: RunDetails): Content {
  const { receipt, status, cause, question, steps, seconds, usage } = run;
  const [tone, word] = headingOf(run);
  const state = [STATES[status], cause?.message, question && describeQuestion(question)].filter(Boolean).join(' ');
  const figures = terms({
    ...(!isQuestion(run) && {
      'Criteria met': share(receipt.criteria, (criterion) => criterion.status === 'met'),
      'Checks that hold': share(receipt.checks, holds),
    }),
    Steps: formatCount(steps.length),
    Time: duration(seconds * 1000),
    Cost: price(usage.costUsd),
  });
  return html`<header class="card verdict ${tone}"><h1>${sign(tone)} ${word}</h1>${!isQuestion(run) && prose(receipt.reason)}
${receipt.dispute && html`<div class="state"><strong>The agent says</strong>${prose(receipt.dispute)}</div>`}
${state && html`<div class="state">${prose(state)}</div>`}${figures}</header>`;
}

function sections(facts: Facts) {
  const { run } = facts;
  const { files, diff } = changes(facts);
  const said = (text: string) => text.trim() && html`<div class="card said">${prose(text, MAX_ANSWER_LENGTH)}</div>`;
  const all: [id: string, title: string, content: Content][] = [
    ['goal', 'Goal', said(run.goal)],
    ['answer', run.status === 'answered' ? 'Answer' : 'Best attempt', said(run.answer)],
    ['criteria', 'Criteria', criteria(run)],
    ['pictures', 'Pictures', views(run.receipt, facts.pictures)],
    ['checks', 'Checks', !isQuestion(run) && checks(run.receipt)],
    ['lines', 'Changed lines', changedLines(run.receipt)],
    ['altered', 'Changed tests', altered(run.receipt)],
    ['citations', 'Citations', citations(run)],
    ['files', 'Files', files || aside('The run changed no files.')],
    ['cost', 'Cost', cost(run)],
    ['timeline', 'Timeline', timeline(facts)],
    ['diff', 'Diff', diff],
  ];
  return all.filter(([, , content]) => content);
}

export function page(facts: Facts): string {
  const { run } = facts;
  const parts = sections(facts);
  const styleHash = createHash('sha256').update(String(STYLE)).digest('base64');
  const started = `${run.startedAt.slice(0, 16).replace('T', ' ')} UTC`;
  return String(html`${OPENING}<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'sha256-${styleHash}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${headingOf(run)[1]}: ${oneLine(run.goal, 80)}</title>
<style>${STYLE}</style>
</head>
<body>
<p class="masthead"><strong>Heddle</strong> run <code>${run.id}</code> <span>${started}</span></p>
${banner(run)}
<nav aria-label="Sections">${parts.map(([id, title]) => html`<a href="#${id}">${title}</a> `)}</nav>
<main>${parts.map(([id, title, content]) => html`<section id="${id}"><h2>${title}</h2>${content}</section>\n`)}</main>
<footer>${terms({ Model: run.model, Session: run.sessionId, Workspace: run.workspace ?? 'none' })}</footer>
</body>
</html>
`);
}
