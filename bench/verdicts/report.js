import { KINDS, NO_FAILURE } from './versions.js';

const Z = 1.96;
const MAX_REASON_LENGTH = 400;

/** A count, with its share and that share's 95% Wilson interval. */
export function share(count, total) {
  if (total === 0) return '';
  const centre = (count + Z ** 2 / 2) / (total + Z ** 2);
  const margin = (Z * Math.sqrt((count * (total - count)) / total + Z ** 2 / 4)) / (total + Z ** 2);
  const [value, low, high] = [count / total, centre - margin, centre + margin].map(
    (part) => Math.round(part * 100) + 0,
  );
  return `${count} (${value}%, ${low}–${high})`;
}

const quantile = (values, part) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * part) - 1];
const spread = (values, unit) =>
  `median ${quantile(values, 0.5).toFixed(1)}${unit}, p90 ${quantile(values, 0.9).toFixed(1)}${unit}`;
const tableRow = (cells) => `| ${cells.join(' | ')} |`;
const listed = (title, items) => (items.length > 0 ? ['', title, '', ...items.map((item) => `- ${item}`)] : []);

function explain({ project, id, kind, verdict, error, receipt }) {
  const reason = error ?? receipt?.reason ?? JSON.stringify(receipt ?? 'no receipt');
  return `${project} ${id.slice(0, 8)}, ${kind}, ${verdict}: ${reason.replace(/\s+/g, ' ').slice(0, MAX_REASON_LENGTH)}`;
}

/** One half's results as Markdown. `cases` has every version of every commit, whether or not it was run. */
export function report(title, projects, cases, rows) {
  const table = Object.entries(KINDS).map(([kind, label]) => {
    const all = cases.filter((one) => one.kind === kind);
    const judged = rows.filter((row) => row.kind === kind && row.verdict !== 'error');
    const inapplicable = all.filter(({ version }) => version?.why).length;
    const shares = ['verified', 'unchecked', 'rejected'].map((verdict) =>
      share(judged.filter((row) => row.verdict === verdict).length, judged.length),
    );
    return tableRow([label, judged.length, ...shares, inapplicable, all.length - inapplicable - judged.length]);
  });
  const real = rows.filter(({ kind }) => kind === 'real');
  const provable = real.filter(({ id }) => !cases.some((one) => one.id === id && one.version?.why === NO_FAILURE));
  const proven = provable.filter(({ verdict }) => verdict === 'verified').length;
  const timed = real.filter(({ suiteSeconds }) => suiteSeconds);
  const measures = [
    ['From the answer to the result', ({ seconds }) => seconds, ' s'],
    ['One plain run of the suite', ({ suiteSeconds }) => suiteSeconds, ' s'],
    ['The first against the second', ({ seconds, suiteSeconds }) => seconds / suiteSeconds, '×'],
    [
      "Requests besides the agent's",
      ({ requests: { agent, ...rest } }) => Object.values(rest).reduce((a, b) => a + b, 0),
      '',
    ],
  ];
  const inapplicable = Map.groupBy(
    cases.filter(({ version }) => version?.why),
    ({ kind, version }) => `${KINDS[kind]}: ${version.why}`,
  );
  const excluded = projects.flatMap(({ name, excluded = {} }) =>
    Object.entries(excluded).map(([id, reason]) => `${name} ${id.slice(0, 8)}: ${reason}`),
  );
  return [
    `### ${title}`,
    '',
    `${projects.map(({ name, commits = [] }) => `${name} (${commits.length})`).join(', ')}. Intervals are 95% Wilson.`,
    '',
    tableRow(['Version', 'Runs', 'Verified', 'Unchecked', 'Rejected', 'Not applicable', 'No result']),
    tableRow(Array(7).fill('---')),
    ...table,
    '',
    `Verified, of the ${provable.length} real commits whose plain suite fails without their source: ${share(proven, provable.length)}.`,
    ...listed(
      'Real commits:',
      timed.length > 0 ? measures.map(([label, of, unit]) => `${label}: ${spread(timed.map(of), unit)}`) : [],
    ),
    ...listed(
      'Real commits that were not verified:',
      real.filter(({ verdict }) => verdict !== 'verified').map(explain),
    ),
    ...listed(
      'Wrong versions that were verified, or had no result:',
      rows.filter(({ kind, verdict }) => kind !== 'real' && ['verified', 'error'].includes(verdict)).map(explain),
    ),
    ...listed('Not applicable:', [...inapplicable].map(([why, { length }]) => `${why} (${length})`).sort()),
    ...listed('Excluded:', excluded),
    '',
  ].join('\n');
}
