// Finds tables whose cells are drawn with lines.
import type { Cells, Table } from './content.ts';
import type { Rules } from './drawing.ts';
import { type Box, type Extent, holdsMiddle, middleOf, touches, unionOf } from './geometry.ts';
import { isFigure, type Row, rowsByDirection, type Span, toRows } from './layout.ts';
import { cellOf, recordsOf, rowOf } from './records.ts';
import { hasValues } from './table.ts';
import type { Word } from './words.ts';

export interface RuledTable {
  readonly box: Box;
  readonly words: readonly Word[];
  readonly table: Table;
  /** Rows that run across the table above its column names. */
  readonly titles: readonly string[][];
  /** The share of its places that hold text. A chart's grid has few. */
  readonly fullness: number;
}

/** Lines that are closer than this are one, as in a double border. */
const SNAP = 3;
const MAX_RULES = 3000;
const MAX_HEADER_ROWS = 4;

/** A cell, by the first and last of the grid's rows and columns that it covers. */
interface Area extends Box {
  readonly words: Word[];
}

/** Sets of rules that meet. */
function gridsOf({ across, down }: Rules): Rules[] {
  if (across.length + down.length > MAX_RULES) return [];
  const grids: Rules[] = [];
  let [freeAcross, freeDown] = [across, down];
  while (freeDown[0]) {
    const grid = { across: [] as Box[], down: freeDown.slice(0, 1) };
    freeDown = freeDown.slice(1);
    for (let found = [...grid.down]; found.length > 0; ) {
      const meets = (rules: readonly Box[]) => (rule: Box) => rules.some((other) => touches(rule, other, SNAP));
      const crossing = freeAcross.filter(meets(found));
      found = freeDown.filter(meets(crossing));
      freeAcross = freeAcross.filter((rule) => !crossing.includes(rule));
      freeDown = freeDown.filter((rule) => !found.includes(rule));
      grid.across.push(...crossing);
      grid.down.push(...found);
    }
    if (grid.across.length > 1) grids.push(grid);
  }
  return grids;
}

function distinct(places: readonly number[]): number[] {
  const kept: number[] = [];
  for (const place of places.toSorted((a, b) => a - b)) if (place - (kept.at(-1) ?? -Infinity) > SNAP) kept.push(place);
  return kept;
}

const between = (edges: readonly number[]): Extent[] =>
  edges.slice(1).map((right, index) => ({ left: edges[index] ?? right, right }));

const indexIn = (extents: readonly Extent[], place: number) => {
  const index = extents.findIndex(({ right }) => place <= right);
  return index < 0 ? extents.length - 1 : index;
};

/** The cell at each place of the grid. Places with no rule between them are one cell. */
function areasOf({ across, down }: Rules, bands: readonly Extent[], columns: readonly Extent[]): Area[][] {
  const walls = columns.map(({ left }) => down.filter((rule) => Math.abs(rule.left - left) <= SNAP));
  const areas: Area[][] = [];
  for (const [top, band] of bands.entries()) {
    const y = middleOf(band);
    const ceilings = across.filter((rule) => Math.abs(rule.top - band.left) <= SNAP);
    const starts = columns.flatMap((_, at) =>
      at === 0 || walls[at]?.some((it) => it.top < y && it.bottom > y) ? at : [],
    );
    const row = starts.flatMap((left, index) => {
      const right = (starts[index + 1] ?? columns.length) - 1;
      const xs = columns.slice(left, right + 1).map(middleOf);
      const isOpen = !ceilings.some((rule) => xs.some((x) => rule.left < x && rule.right > x));
      const above = areas[top - 1]?.[left];
      const area =
        isOpen && above?.left === left && above.right === right ? above : { left, right, top, bottom: top, words: [] };
      area.bottom = top;
      return xs.map(() => area);
    });
    areas.push(row);
  }
  return areas;
}

const figuresIn = (row: Row) => row.filter(({ text }) => isFigure(text)).length;

/** Whether one band of the grid holds many rows, as in a statement with rules between its columns only. */
function isStack(cells: readonly Row[][], bands: number): boolean {
  const tall = cells.filter((lines) => lines.length > 1);
  const isWhole = (row: Row) =>
    row.length === 1 && isFigure(row[0]?.text ?? '') && !/[-–/,]$|^\(.*%\)$/.test(row[0]?.text ?? '');
  const lists = tall.filter((lines) => lines.filter(isWhole).length > Math.max(1, lines.length * 0.7));
  const isLevel = (a: Row[], b: Row[]) =>
    a.every((row) => b.some((it) => Math.abs((it[0]?.y ?? 0) - (row[0]?.y ?? 0)) < 2));
  const [first = []] = cells;
  if (lists.length > 0 && tall.length > 1)
    return first.length > 1 || lists.length > 2 || lists.some((lines) => lines.length > 2);
  return (
    bands < 4 &&
    first.length > 3 &&
    tall.length > 1 &&
    tall.every((lines) => isLevel(first, lines)) &&
    !first.some((row) => /^\p{Ll}/u.test(row[0]?.text ?? ''))
  );
}

function unstack(areas: readonly Area[], main: number): Cells[] {
  const all = areas.filter((area, at) => area !== areas[at - 1]).flatMap(({ words }) => words);
  const lines = toRows(all.filter(({ turn }) => turn === main)).map((row) => {
    const words = new Set(row.flatMap((span) => span.words));
    const cells = areas.map((area, at) => {
      const own = area === areas[at - 1] ? [] : area.words.filter((word) => words.has(word));
      return own.length > 0 ? cellOf(toRows(own)) : undefined;
    });
    return { cells, y: row[0]?.y ?? 0, size: row[0]?.size ?? 1 };
  });
  return recordsOf(lines).map(rowOf);
}

function headerDepthOf(rows: readonly Cells[]): number {
  let depth = 1;
  for (; depth < Math.min(MAX_HEADER_ROWS, rows.length - 1); depth++) {
    const [above = [], row = []] = [rows[depth - 1], rows[depth]];
    const reachesDown = above.some((cell, at) => cell && cell === row[at]);
    const isDivided = above.some(
      (cell, at) => cell && cell === above[at + 1] && row[at + 1] && row[at] !== row[at + 1],
    );
    if (!reachesDown && !(isDivided && !hasValues(row))) break;
  }
  return depth;
}

/** The names of a grid's rows, if they stand outside it: short texts at its left, each level with figures in it. */
function rowLabelsBeside(frame: Box, words: readonly Word[]): Span[] {
  const level = words.filter(({ box, y }) => y > frame.top && y < frame.bottom && box.right < frame.right);
  if (!level.some(({ right }) => right < frame.left)) return [];
  const figures = level.filter((word) => word.left > frame.left && isFigure(word.text));
  const outside = toRows(level.filter(({ right }) => right < frame.left)).flat();
  const isLabel = ({ y, right, size, words, text }: Span) =>
    words.length < 6 &&
    !isFigure(text) &&
    frame.left - right < size * 12 &&
    figures.some((figure) => Math.abs(figure.y - y) < 2);
  return outside.length > 2 && outside.filter(isLabel).length > outside.length * 0.85 ? outside : [];
}

function tableIn(given: Rules, all: readonly Word[], main: number): RuledTable | undefined {
  const frame = unionOf([...given.across, ...given.down]);
  const labels = rowLabelsBeside(frame, all);
  const box = { ...frame, left: Math.min(frame.left, ...labels.map(({ left }) => left)) };
  const grid =
    labels.length === 0
      ? given
      : {
          across: given.across.map((rule) => (rule.left < frame.left + SNAP ? { ...rule, left: box.left } : rule)),
          down: [...given.down, { ...frame, right: frame.left }],
        };
  const columns = between(distinct([box.left, box.right, ...grid.down.map(({ left }) => left)]));
  // Under a name for several columns, their rules may start with no rule across.
  const starts = [...Map.groupBy(grid.down, ({ top }) => Math.round(top))].flatMap(([y, rules]) =>
    rules.length > 1 ? y : [],
  );
  const bands = between(distinct([box.top, box.bottom, ...starts, ...grid.across.map(({ top }) => top)]));
  const words = all.filter((word) => holdsMiddle(box, word.box));
  if (columns.length < 2 || bands.length === 0 || words.length < 3) return undefined;

  const areas = areasOf(grid, bands, columns);
  for (const word of words) {
    const y = (word.box.top + word.box.bottom) / 2;
    areas[indexIn(bands, y)]?.[indexIn(columns, middleOf(word.box))]?.words.push(word);
  }
  const filled = [...new Set(areas.flat())].filter((area) => area.words.length > 0);
  const lines = new Map(filled.map((area) => [area, rowsByDirection(area.words).flat()]));
  // The rules part only some of the columns, or only frame the page's parts, so the text must show the rest.
  const crowded = [...lines.values()]
    .flat()
    .filter((row) => figuresIn(row) > 1 || (row.length > 2 && figuresIn(row) > 0));
  if (
    crowded.length > Math.max(1, bands.length / 4) ||
    filled.some((area) => area.words.length > 400 && bands.length < 3)
  )
    return undefined;

  const cells = new Map([...lines].map(([area, rows]) => [area, cellOf(rows)]));
  const used = columns.flatMap((_, at) => (filled.some(({ left }) => left === at) ? at : []));
  const rows = areas.flatMap((row, index): Cells[] => {
    const own = [...new Set(row)].filter((area) => area.top === index && lines.has(area));
    if (own.length === 0) return [];
    const places = used.flatMap((at) => row[at] ?? []);
    const baselines = (area: Area) => lines.get(area)?.map((line) => line[0]?.y ?? 0) ?? [];
    const listed = own
      .map(baselines)
      .filter((ys) => ys.length > 1)
      .flat();
    // A lone line between those of its neighbours is a cell that they share.
    const isBetween = ([y = 0, ...more]: number[]) =>
      more.length === 0 && y > Math.min(...listed) && listed.every((it) => Math.abs(it - y) > 2);
    const isOwn = (area: Area) => area.top === index && area.bottom === index && !isBetween(baselines(area));
    const isUpright = own.every((area) => area.words.every(({ turn }) => turn === main));
    if (
      !isUpright ||
      !isStack(
        own.filter(isOwn).map((area) => lines.get(area) ?? []),
        bands.length,
      )
    )
      return [places.map((area) => cells.get(area))];
    const stack = unstack(
      places.map((area) => (isOwn(area) ? area : { ...area, words: [] })),
      main,
    );
    return stack.map((record) => places.map((area, at) => (isOwn(area) ? record[at] : cells.get(area))));
  });
  const countOf = (row: Cells) => new Set(row.filter(Boolean)).size;
  if (used.length < 2 || !rows.some((row) => countOf(row) > 1)) return undefined;
  const start = rows.findIndex((row) => countOf(row) > 1 || !row[0]);
  const titles = [...new Set(rows.splice(0, start).map((row) => row[0]))].map((cell) => cell?.lines ?? []);
  const edges = [...used.map((at) => columns[at]?.left ?? 0), box.right];
  const table = { columns: between(edges), rows, headerDepth: headerDepthOf(rows) };
  const fullness =
    areas.flat().filter((area) => lines.has(area) && area.top === area.bottom).length / (bands.length * columns.length);
  return { box, words, table, titles, fullness: filled.length < 4 ? 0 : fullness };
}

/** No word is in two of them: a table inside a frame is found before the frame. */
export function ruledTablesOf(rules: Rules, all: readonly Word[], main: number): RuledTable[] {
  const sizeOf = ({ across, down }: Rules) => {
    const { left, right, top, bottom } = unionOf([...across, ...down]);
    return (right - left) * (bottom - top);
  };
  let words = all;
  return gridsOf(rules)
    .sort((a, b) => sizeOf(a) - sizeOf(b))
    .flatMap((grid) => {
      const found = tableIn(grid, words, main);
      if (found) words = words.filter((word) => !holdsMiddle(found.box, word.box));
      return found ?? [];
    });
}
