import type { ChangedLines, Citation, Criterion, Receipt } from 'heddle/pack';
import { formatCount } from '../../../lib/format.ts';
import { placeOf } from '../../../lib/receipt.ts';
import { price } from '../ledger.ts';
import type { RunDetails } from '../run-details.ts';
import { type Content, html } from './html.ts';
import { aside, badge, block, code, judged, pathList, prose, rows, stepLink, type Tone } from './parts.ts';

const TONES: Readonly<Record<Criterion['status'], Tone>> = {
  met: 'good',
  unmet: 'bad',
  blocked: 'warn',
  unproven: 'plain',
};

export function criteria({ receipt, steps }: RunDetails): Content {
  const cite = (step: number) =>
    steps[step - 1] ? stepLink(step) : html`<span class="cite muted">Step ${step} (no such step)</span>`;
  return rows(
    receipt.criteria.map(({ text, status, reason, steps: cited }) =>
      judged(
        status === 'unproven' && reason
          ? badge('warn', 'not shown')
          : badge(TONES[status], status === 'unproven' ? 'not judged' : status),
        [
          html`<div class="lead">${prose(text)}</div><div class="muted">${prose(reason)}</div>`,
          cited.length > 0 && html`<p>${cited.map((step) => [cite(step), ' '])}</p>`,
        ],
      ),
    ),
  );
}

const LINES: Readonly<Record<ChangedLines['status'], readonly [Tone, label: string, meaning: string]>> = {
  unreached: ['warn', 'not pinned', 'No test notices if these lines break.'],
  reached: ['warn', 'not pinned', 'A test runs these lines, but passes when they give another result.'],
  untried: ['plain', 'not tried', 'There was no time to break these lines, or no way that builds.'],
  pinned: ['good', 'pinned', 'A test fails when these lines are broken.'],
};

/** What needs a look comes first. */
export function changedLines({ lines = [], specialCases = [] }: Receipt): Content {
  const suspects = specialCases.map(({ path, line, code: text }) =>
    judged(badge('warn', 'suspect'), [
      html`<p>${code(`${path}:${line}`)}</p>`,
      aside("This looks like a special case for a test's input."),
      block(text),
    ]),
  );
  const pieces = Object.entries(LINES).flatMap(([status, [tone, label, meaning]]) => {
    const places = lines.filter((line) => line.status === status).map(placeOf);
    return places.length > 0
      ? [judged(badge(tone, label), [html`<p>${code(places.join(', '))}</p>`, aside(meaning)])]
      : [];
  });
  return rows([...suspects, ...pieces]);
}

export const altered = (receipt: Receipt): Content =>
  receipt.altered.length > 0 && [
    aside('These tests, or files that set them up, were there before, and the run changed them.'),
    pathList(receipt.altered),
  ];

const LOCATORS = ['page', 'slide', 'sheet', 'cell', 'picture', 'section', 'rows', 'lines'] as const;

function citation(cited: Citation): Content {
  const quote = cited.quote && html`<blockquote>${prose(cited.quote)}</blockquote>`;
  if (!cited.supported) return judged(badge('bad', 'unsupported'), [code(cited.cited), quote, aside(cited.problem)]);
  const where = LOCATORS.map((key) => cited[key] && `, ${key} ${[...new Set([cited[key]].flat())].join('–')}`);
  return judged(cited.figure || cited.computed ? badge('warn', 'not checked') : badge('good', 'supported'), [
    html`<p>[${cited.number}] ${code(cited.source)}${where}</p>`,
    cited.figure && aside('Read from the figure, which code cannot check.'),
    cited.computed && aside('Printed by a script, whose working code cannot check.'),
    cited.columns && aside(`Columns: ${cited.columns.join(' | ')}`),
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
