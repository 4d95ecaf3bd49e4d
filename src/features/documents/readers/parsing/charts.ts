import type { Block } from 'heddle/pack';
import { paragraphsOf } from './drawing-text.ts';
import { formatterFor } from './number-formats.ts';
import { tableBlocks } from './table.ts';
import { child, findAll, isOn, type Xml } from './xml.ts';

const MAX_POINTS = 1_048_576;

/** By each point's own index, since an empty one is left out of the file. */
function pointsOf(source: Xml | undefined, from1904: boolean): string[] {
  const code = findAll(source, 'formatCode')[0]?.text ?? source?.attributes.formatCode;
  const points: string[] = [];
  for (const point of findAll(source, 'pt')) {
    const text = child(point, 'v')?.text ?? point.text;
    const index = Number(point.attributes.idx ?? points.length);
    const show = formatterFor(point.attributes.formatCode ?? code, from1904);
    if (index < MAX_POINTS) points[index] = code && text && Number.isFinite(Number(text)) ? show(Number(text)) : text;
  }
  return points;
}

/** Categories in groups have a level each, the innermost first, and a group is named only where it starts. */
function labelsOf(source: Xml | undefined, from1904: boolean): string[] {
  const [inner, ...outer] = findAll(source, 'lvl').map((level) => pointsOf(level, from1904));
  if (!inner) return pointsOf(source, from1904);
  return Array.from(inner, (label, at) =>
    [...outer.map((level) => level.slice(0, at + 1).findLast(Boolean)).reverse(), label].filter(Boolean).join(' / '),
  );
}

const wordsOf = (element: Xml | undefined) =>
  [...paragraphsOf(element), ...findAll(element, 'v').map(({ text }) => text)].join(' ');

/** A chart's titles, then the figures that it was last drawn from: a row for each category, a column for each series. */
export function chartBlocks(part: Xml): Block[] {
  const from1904 = isOn(findAll(part, 'date1904')[0]);
  const tables = new Map<string, { labels: string[]; columns: { name: string; values: string[] }[] }>();
  const sources: string[] = [];
  for (const [index, series] of findAll(part, 'ser', 'series', 'ext')
    .filter(({ name }) => name !== 'ext')
    .entries()) {
    // The newer kinds, such as waterfalls, keep their data apart from their series.
    const data = findAll(part, 'data').find(
      ({ attributes }) => attributes.id === child(series, 'dataId')?.attributes.val,
    );
    const labels = labelsOf(child(series, 'cat') ?? child(series, 'xVal') ?? child(data, 'strDim'), from1904);
    const numbers = child(series, 'val') ?? child(series, 'yVal') ?? child(data, 'numDim', 'lvl');
    const values = pointsOf(numbers, from1904);
    if (values.length === 0) {
      sources.push(...findAll(numbers, 'f').map(({ text }) => text));
      continue;
    }
    const name = wordsOf(child(series, 'tx')) || `Series ${index + 1}`;
    const table = tables.get(labels.join('\n')) ?? { labels, columns: [] };
    tables.set(labels.join('\n'), table);
    table.columns.push({ name, values });
    const sizes = pointsOf(child(series, 'bubbleSize'), from1904);
    if (sizes.length > 0) table.columns.push({ name: `${name} (size)`, values: sizes });
  }
  const titles = findAll(part, 'title').map(wordsOf).filter(Boolean).join('; ');
  const unsaved =
    sources.length > 0 ? `. The file does not hold the figures that it draws from ${sources.join(', ')}` : '';
  return [
    { text: `[Chart${titles && `: ${titles}`}${unsaved}]` },
    ...[...tables.values()].flatMap(({ labels, columns }) => {
      const length = Math.max(...columns.map(({ values }) => values.length));
      return tableBlocks([
        { cells: ['', ...columns.map(({ name }) => name)], isHeader: true },
        ...Array.from({ length }, (_, at) => ({
          cells: [
            labels[at] ?? (labels.length > 0 ? '' : String(at + 1)),
            ...columns.map(({ values }) => values[at] ?? ''),
          ],
        })),
      ]);
    }),
  ];
}
