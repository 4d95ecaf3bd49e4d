// The data of a Word file's charts. Each has it twice: as what is drawn, and in a workbook that "Edit Data" opens.
import { HeddleError } from 'heddle/pack';
import { cellValue } from '../chart.ts';
import { childOf, type Element, parseElements, WordFile, within } from './word-file.ts';

const pointsOf = (parent: Element | undefined) =>
  new Map(within(parent, 'c:pt').map((point) => [Number(point.attributes.idx), childOf(point, 'c:v')]));

/** A chart's rows: a label, and a value for each series. */
export function chartData(file: WordFile, part: string) {
  const series = within(parseElements(file.xml(part)), 'c:ser');
  const values = series.map((each) => pointsOf(childOf(each, 'c:val')));
  return {
    names: series.map((each) => within(childOf(each, 'c:tx'), 'c:v')[0]?.text ?? ''),
    ranges: series.map((each) => within(childOf(each, 'c:val'), 'c:f')[0]?.text ?? ''),
    rows: [...pointsOf(childOf(series[0], 'c:cat'))].map(([index, label]) => ({
      index,
      label: label?.text ?? '',
      values: values.map((points) => points.get(index)),
    })),
  };
}

function setCell(file: WordFile, chart: string, range: string, index: number, value: number): void {
  const [, column, row] = /!\$([A-Z]+)\$(\d+)(?::\$\1\$\d+)?$/.exec(range) ?? [];
  const { part = '' } = file.linked(chart, /package/)[0] ?? {};
  const bytes = file.bytesOf(part);
  const book = bytes && new WordFile(bytes, "The chart's workbook");
  const [sheet, ...others] = book?.linked(book.main, /worksheet/) ?? [];
  const cells = book && sheet && others.length === 0 ? within(parseElements(book.xml(sheet.part)), 'c') : [];
  const cell = cells.find(({ attributes }) => attributes.r === `${column}${Number(row) + index}`);
  const stored = childOf(cell, 'f') ? undefined : childOf(cell, 'v');
  if (!book || !sheet || !stored)
    throw new HeddleError(
      'invalid_input',
      "That chart's value comes from a formula or another file. Change it in Word.",
    );
  book.splice(sheet.part, [{ ...stored, xml: `<v>${value}</v>` }]);
  file.set(part, book.pack());
}

const cellsOf = (row: string) => row.split('|').map((cell) => cell.trim());

/** Changes the values of each chart's row that reads as `old`, such as "Oslo | 51". Gives how many there were. */
export function editChartRows(file: WordFile, old: string, fresh: string): number {
  const [[label, ...before], [newLabel, ...after]] = [cellsOf(old), cellsOf(fresh)];
  if (before.length === 0 || label !== newLabel || before.length !== after.length) return 0;
  const isSame = (cell: string, value?: Element) => cellValue(cell) === (value ? Number(value.text) : null);
  let count = 0;
  for (const { part } of file.linked(file.main, /chart/)) {
    const { rows, ranges } = chartData(file, part);
    const row = rows.find((it) => it.label === label && before.every((cell, i) => isSame(cell, it.values[i])));
    if (!row) continue;
    const splices = after.flatMap((cell, i) => {
      const [value, point] = [cellValue(cell), row.values[i]];
      if (isSame(cell, point)) return [];
      if (typeof value !== 'number' || !point)
        throw new HeddleError('invalid_input', "A chart's number can only be changed to another number.");
      setCell(file, part, ranges[i] ?? '', row.index, value);
      return { ...point, xml: `<c:v>${value}</c:v>` };
    });
    file.splice(part, splices);
    // A label must not round the new value.
    const decimals = Math.max(...after.map((cell) => /\.(\d+)/.exec(cell)?.[1]?.length ?? 0));
    const widened = file
      .xml(part)
      .replace(/(<c:dLbls><c:numFmt formatCode="[^"]*#,##0)(?:\.(0+))?/g, (whole, start, zeros = '') =>
        zeros.length < decimals ? `${start}.${'0'.repeat(decimals)}` : whole,
      );
    file.set(part, Buffer.from(widened));
    count++;
  }
  return count;
}
