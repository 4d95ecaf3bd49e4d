import type { Check, Citation, Criterion, Receipt } from 'heddle/pack';
import { clip } from '../../../lib/clip.ts';
import { formatCount } from '../../../lib/format.ts';
import { price } from '../ledger.ts';
import type { RunDetails } from '../run-details.ts';
import { type Content, html } from './html.ts';
import { aside, badge, block, MAX_TEXT_LENGTH, pathList, prose, rows, stepLink, type Tone } from './parts.ts';

const TONES: Readonly<Record<Criterion['status'], Tone>> = {
  met: 'good',
  unmet: 'bad',
  blocked: 'warn',
  unproven: 'plain',
};

const judged = (state: Content, body: Content) => html`<div class="judged">${state}<div>${body}</div></div>`;
const command = (text: string) => html`<code class="prose">${clip(text, MAX_TEXT_LENGTH)}</code>`;

export function criteria({ receipt, steps }: RunDetails): Content {
  const cite = (step: number) =>
    steps[step - 1] ? stepLink(step) : html`<span class="cite muted">Step ${step} (no such step)</span>`;
  return rows(
    receipt.criteria.map(({ text, status, reason, steps: cited }) =>
      judged(badge(TONES[status], status), [
        html`<div class="lead">${prose(text)}</div><div class="muted">${prose(reason)}</div>`,
        cited.length > 0 && html`<p>${cited.map((step) => [cite(step), ' '])}</p>`,
      ]),
    ),
  );
}

function findings({ kind, passed, passedOnOriginals, provesNothing, trouble }: Check): Content {
  const found = [
    passedOnOriginals === true && badge('good', 'Passes with the altered files put back as they were'),
    passedOnOriginals === false && badge('bad', 'Fails with the altered files put back as they were'),
    trouble && badge('warn', 'Could not be tried with the original files'),
    passed && provesNothing && badge('warn', "Shows nothing about this run's work"),
    kind === 'exercise' && provesNothing === false && badge('good', "Fails without this run's changes, as it should"),
  ];
  return found.map((finding) => finding && html`<p class="finding">${finding}</p>`);
}

export const holds = ({ passed, passedOnOriginals, provesNothing, trouble }: Check): boolean =>
  passed && passedOnOriginals !== false && !provesNothing && !trouble;

function check(one: Check): Content {
  const { kind, name, chosenBy, passed, output, exitCode, passedOnOriginals } = one;
  const onOriginals = passedOnOriginals === false;
  return judged(passed ? badge(holds(one) ? 'good' : 'warn', 'passed') : badge('bad', 'failed'), [
    html`<p class="lead">${kind === 'command' ? command(name) : clip(name, MAX_TEXT_LENGTH)}</p>`,
    aside([
      html`<span class="capital">${kind}</span> chosen by <strong>the ${chosenBy}</strong>`,
      exitCode !== undefined && ` · exit code ${exitCode}`,
    ]),
    findings(one),
    output.trim() &&
      html`<details${(!passed || onOriginals) && html` open`}><summary>Output${onOriginals && ' with the originals'}</summary>${block(output)}</details>`,
  ]);
}

export const checks = ({ checks: all, commands }: Receipt): Content => [
  rows(all.map(check)) || aside('Heddle ran no check on the final tree.'),
  commands.length > 0 && html`<h3>What the model ran after its last change</h3>`,
  rows(
    commands.map(({ step, command: text, exitCode }) =>
      judged(
        badge(exitCode === 0 ? 'good' : 'bad', `exit ${exitCode}`),
        html`<div class="line">${command(text)}${stepLink(step)}</div>`,
      ),
    ),
  ),
];

export const altered = (receipt: Receipt): Content =>
  receipt.altered.length > 0 && [
    aside('The run changed these existing files, which a check names or verify.protect matches.'),
    pathList(receipt.altered),
  ];

const LOCATORS = ['page', 'slide', 'sheet', 'section', 'rows', 'lines'] as const;

function citation(cited: Citation): Content {
  const quote = cited.quote && html`<blockquote>${prose(cited.quote)}</blockquote>`;
  if (!cited.supported) return judged(badge('bad', 'unsupported'), [command(cited.cited), quote, aside(cited.problem)]);
  const where = LOCATORS.map((key) => cited[key] && `, ${key} ${[...new Set([cited[key]].flat())].join('–')}`);
  return judged(badge('good', 'supported'), [
    html`<p>[${cited.number}] ${command(cited.source)}${where}</p>`,
    quote,
    cited.stale && badge('warn', `${cited.stale} since it was indexed`),
  ]);
}

export const citations = (run: RunDetails): Content => rows(run.citations.map(citation));

export function cost({ ledger }: RunDetails): Content {
  if (ledger.length === 0) return false;
  const heads = ['Model', 'Role', 'Calls', 'Tokens in', 'Cached', 'Tokens out', 'Cost'];
  const lines = ledger.map(({ model, role, calls, inputTokens, cacheReadTokens, outputTokens, costUsd }) => {
    const counts = [calls, inputTokens, cacheReadTokens, outputTokens].map(formatCount);
    return html`<tr>${[model, role, ...counts, price(costUsd)].map((cell) => html`<td>${cell}</td>`)}</tr>`;
  });
  return html`<div class="card scroll" tabindex="0"><table class="ledger">
<thead><tr>${heads.map((head) => html`<th scope="col">${head}</th>`)}</tr></thead><tbody>${lines}</tbody></table></div>`;
}
