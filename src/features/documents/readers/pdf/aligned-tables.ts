// Finds tables that have few rules or none, from how their text lines up.

import {
  boundariesOf,
  boundaryWithin,
  byColumn,
  columnsUnder,
  cutAt,
  cutAtNames,
  cutOffFigures,
  extentsOf,
  joinNamesToValues,
} from './columns.ts';
import type { Cells, Table } from './content.ts';
import type { Rules } from './drawing.ts';
import { type Box, type Extent, middleOf, overlapOf, unionOf, widthOf } from './geometry.ts';
import { isFigure, type Row, type Span, spanOf, wordsIn } from './layout.ts';
import { CELL_GAP, MARKER } from './paragraphs.ts';
import { cellOf, recordsOf, rowOf, type TableLine } from './records.ts';
import { isValue } from './table.ts';
import { isRightToLeft, wordAt } from './words.ts';

/** In ems. */
const MAX_ROW_GAP = 3.6;
const MAX_HEADER_LINES = 6;

const yOf = (row: Row = []) => row[0]?.y ?? Number.NaN;
const sizeOf = (row: Row = []) => row[0]?.size ?? 1;
const stepBetween = (a?: Row, b?: Row) => Math.abs(yOf(a) - yOf(b)) / Math.min(sizeOf(a), sizeOf(b));
const hasValue = (row: Row) => row.slice(1).some(({ text }) => isValue(text));
const isBold = (row: Row) => row.every(({ words }) => words.some((word) => word.isBold));
const isMade = (row: Row) => row.some(({ words }) => words[0]?.paragraphs);

/** Accounts set a currency's sign at the left of its column, far from the figure. */
function withSigns(row: Row): Row {
  const isSign = (at: number) => /^[$€£¥]$/.test(row[at]?.text ?? '') && /^[-–—(\d]/.test(row[at + 1]?.text ?? '');
  return row.flatMap((span, at) =>
    isSign(at) ? [] : isSign(at - 1) ? spanOf(wordsIn(row.slice(at - 1, at + 1))) : span,
  );
}

/** Whether a row has cells, and is not a list's item or a loose line of justified prose. */
function isTabular(row: Row): boolean {
  const cells = MARKER.test(row[0]?.text ?? '') && row.length === 2 && !isFigure(row[1]?.text ?? '') ? [] : row;
  const isWide = cells.some(({ left, size }, at) => left - (cells[at - 1]?.right ?? left) > size * CELL_GAP);
  return !isMade(row) && (isWide || cells.filter(({ text }) => isFigure(text)).length > 1);
}

/** The rows around `seed` that keep to its columns, without the last. */
function extend(rows: readonly Row[], seed: number, isFree: (index: number) => boolean): [number, number] {
  const columns: Extent[] = (rows[seed] ?? []).map(({ left, right }) => ({ left, right }));
  const crosses = (span: Span) => columns.filter((column) => overlapOf(column, span) > 1).length > 1;
  const reach = (step: 1 | -1) => {
    let last = seed;
    for (let index = seed + step; isFree(index) && Math.abs(index - last) < 7; index += step) {
      const [row = [], near = []] = [rows[index], rows[index - step]];
      const distance = stepBetween(row, near);
      const [first] = row;
      const isNames = step < 0 && hasValue(near) && !hasValue(row) && row.length > Math.max(2, columns.length / 2);
      if (
        !first ||
        isMade(row) ||
        distance > MAX_ROW_GAP * (isNames ? 1.7 : 1) ||
        sizeOf(row) > sizeOf(rows[seed]) * 1.35
      )
        break;
      const crossing = row.filter(crosses);
      const isGroupName =
        step < 0 && distance < 2.2 && !hasValue(near) && !hasValue(row) && first.left > (columns[0]?.right ?? 0);
      const isSpanning =
        row.length > 1 && crossing.length < row.length && (distance < 2.2 || crossing.length * 2 < row.length);
      const isSection =
        row.length === 1 && distance < 2.2 && first.right < (columns[2]?.right ?? 0) && columns.length > 3;
      if (crossing.length > 0 && !isGroupName && !isSpanning && !isSection) break;
      // Column names end a table above them, and what is above them is no part of theirs.
      const startsAnother = step > 0 ? row : near;
      const isApart = distance > 2.4 && startsAnother.length > 1 && !startsAnother.some(({ text }) => isValue(text));
      if (isApart && hasValue(rows[seed] ?? []) && (step < 0 || hasValue(near))) break;
      if (
        step < 0 &&
        hasValue(row) &&
        near.length > 2 &&
        !hasValue(near) &&
        hasValue(rows[seed] ?? []) &&
        near.length >= columns.length
      )
        break;
      const isInner = first.left > (columns[0]?.right ?? 0) || (step > 0 && /^\p{Ll}/u.test(first.text));
      const isWrapped = index - step === last && distance < 1.5 && isInner && crossing.length === 0;
      if (row.length > 1 || isWrapped || (isGroupName && index - step === last && columns.length > 2)) last = index;
      if (row.length < 2) continue;
      for (const { left, right } of row)
        if (!columns.some((it) => overlapOf(it, { left, right }) > 0)) columns.push({ left, right });
      columns.sort((a, b) => a.left - b.left);
    }
    return last;
  };
  const end = reach(1) + 1;
  return [reach(-1), end];
}

function headerDepthOf(rows: readonly Row[], isRuledOff: (index: number) => boolean): number {
  const firstValue = rows.findIndex((row, index) => hasValue(row) && !(index === 0 && isBold(row)));
  const ruled = rows.findIndex((_, index) => index > 0 && isRuledOff(index));
  const hasNames = firstValue > 0 && firstValue <= MAX_HEADER_LINES;
  if (ruled > 0 && ruled <= (hasNames ? firstValue : Math.min(3, rows.length / 2))) return ruled;
  let depth = hasNames ? firstValue : 1;
  const plain = rows.findIndex((row) => !isBold(row));
  if (plain > 0 && plain < depth) depth = plain;
  // The first row's cells may start above its values.
  const isNearerBelow = (index: number) =>
    stepBetween(rows[index], rows[index + 1]) < stepBetween(rows[index], rows[index - 1]) * 0.7;
  if (depth > 1 && rows[depth - 1]?.length === 1 && isNearerBelow(depth - 1)) depth--;
  const margin = Math.min(...rows.map((row) => row[0]?.left ?? Infinity));
  const isLabel = (row: Row = []) => row.length === 1 && (row[0]?.left ?? 0) < margin + sizeOf(row) * 2;
  const end = rows.findIndex((row, index) => index > 0 && (isLabel(row) || isValue(row[0]?.text ?? '')));
  return end > 0 ? Math.min(end, depth) : depth;
}

/** The columns that a name stands over: those of the rule under it, or as many as it is centred over. */
function groupUnder(span: Span, row: Row, columns: readonly Extent[], { across, down }: Rules): number[] {
  const others = row.filter((other) => other !== span);
  const walls = down.filter(({ top, bottom }) => top < span.y && bottom > span.y).map(({ left }) => left);
  const room = {
    left: Math.max(...walls.filter((x) => x < span.left)),
    right: Math.min(columns.at(-1)?.right ?? 0, ...walls.filter((x) => x > span.right)),
  };
  const isCentred = Math.abs(middleOf(room) - middleOf(span)) < span.size * 1.5;
  if (isCentred && !others.some((other) => overlapOf(other, room) > 0)) return columnsUnder(room, columns);
  const rule = across.find(
    (it) => it.top > span.y && it.top < span.y + span.size && overlapOf(it, span) > widthOf(span) / 2,
  );
  if (rule && rule.left > (columns[0]?.right ?? 0) && !others.some((other) => overlapOf(other, rule) > 0))
    return columnsUnder(rule, columns);
  let best = columnsUnder(span, columns);
  const isOwn = (at: number) => {
    const overlap = (it: Span) => overlapOf(it, columns[at] ?? it);
    return at > 0 && others.every((other) => overlap(other) < Math.min(0, overlap(span) + span.size * 3));
  };
  const offCentre = (first = 0, last = 0) =>
    Math.abs(((columns[first]?.left ?? 0) + (columns[last]?.right ?? 0)) / 2 - middleOf(span));
  const only = best.length === 1 ? columns[best[0] ?? 0] : undefined;
  if (only && overlapOf(only, span) > widthOf(span) * 0.8 && row.length * 2 > columns.length) return best;
  for (let first = best[0] ?? 0, end = best.at(-1) ?? 0; isOwn(first); first--) {
    for (let last = end; last < columns.length && isOwn(last); last++)
      if (offCentre(first, last) < span.size * 1.2 && last - first >= best.length)
        best = Array.from({ length: last - first + 1 }, (_, at) => first + at);
  }
  return best;
}

function tableOf(given: readonly Row[], box: Box, rules: Rules): Table | undefined {
  const across = rules.across.filter((rule) => overlapOf(rule, box) > 0 && rule.top > box.top && rule.top < box.bottom);
  const down = rules.down.filter((rule) => rule.top < box.bottom && rule.bottom > box.top);
  const isRuledOff = (index: number) =>
    across.some(
      (rule) =>
        rule.top > yOf(given[index - 1]) && rule.top < yOf(given[index]) && overlapOf(rule, box) > widthOf(box) * 0.9,
    );
  const depth = headerDepthOf(given, isRuledOff);
  const voting = (rows: readonly Row[]) => rows.filter((row, index) => index >= depth - 1 && row.length > 1);
  const boundaries = boundariesOf(voting(given));
  const parted = given.map((row) => cutAt(row, boundaries, down));
  const inner = extentsOf(voting(parted), boundaries).flatMap((column) =>
    boundaryWithin(column, voting(parted).flat()),
  );
  const rows = parted.map((row, index) => cutAtNames(cutAt(row, inner), (index >= depth && parted[depth - 1]) || []));
  const [header, body] = [rows.slice(0, depth), rows.slice(depth)];
  const found = extentsOf(voting(rows), boundariesOf(voting(rows)));
  // A column may have its name on an upper line, or its only value on a line of its own.
  for (const span of [...body.flat(), ...header.flat().filter(({ right }) => right < (found[0]?.left ?? 0))])
    if (found.every((column) => overlapOf(column, span) < 0)) found.push({ left: span.left, right: span.right });
  found.sort((a, b) => a.left - b.left);
  const { columns, unclear } = joinNamesToValues(found, header.flat(), body.flat(), down);
  if (columns.length < 2) return undefined;

  const named = new Set<number | undefined>();
  const lines = rows.map((printed, index): TableLine => {
    // Names that nearly touch are parted word by word, on a line that is too full to name groups of columns.
    const isFull = index < depth && printed.length > Math.max(3, columns.length * 0.6);
    const row = isFull ? printed.flatMap((span) => byColumn(span, columns)) : printed;
    const cells: Cells = columns.map(() => undefined);
    const placesOf = (span: Span) => {
      const under = columnsUnder(span, columns);
      const goesOn = under.length === 1 && named.has(under[0]);
      return index < depth - 1 && !goesOn ? groupUnder(span, row, columns, { across, down }) : under;
    };
    let isUnclear = false;
    for (const spans of Map.groupBy(row, (span) => placesOf(span)[0]).values()) {
      const [cell, places] = [
        cellOf([isRightToLeft(spans[0]?.text ?? '') ? spans.toReversed() : spans]),
        spans.flatMap(placesOf),
      ];
      const values = spans.filter(({ text }) => isValue(text));
      const isBetween = (span: Span) => placesOf(span).length > 1 || unclear.some((it) => overlapOf(it, span) > 0);
      if (places[0] !== 0 && (values.length > 1 || values.some(isBetween))) isUnclear = true;
      for (const at of index < depth ? places : places.slice(0, 1)) cells[at] = cell;
    }
    if (index < depth) for (const places of row.map(placesOf)) if (places.length === 1) named.add(places[0]);
    return { cells, y: yOf(row), size: sizeOf(row), isRuledOff: isRuledOff(index), isUnclear };
  });
  const records = [...lines.slice(0, depth).map((line) => [line]), ...recordsOf(lines.slice(depth))];
  const cells = records.map(rowOf);
  const isUnclear = (_: Cells, index: number) => records[index]?.some((line) => line.isUnclear);
  return { columns, rows: cells, headerDepth: depth, unclear: new Set(cells.filter(isUnclear)) };
}

/** Whether a line with few parts stands above a table, and is none of its column names. */
function isTitle([row = [], next = []]: readonly Row[], fullest: Row, { across }: Rules): boolean {
  const width = { left: fullest[0]?.left ?? 0, right: fullest.at(-1)?.right ?? 0 };
  const isRuledOff = across.some(
    (rule) => rule.top > yOf(row) && rule.top < yOf(next) && overlapOf(rule, width) > widthOf(width) * 0.9,
  );
  const isLabelled = row.some(({ text }) => /:( |$)/.test(text));
  const standsApart = stepBetween(row, next) > 2 && (row[0]?.left ?? 0) < (fullest[0]?.right ?? 0);
  if ((isLabelled || standsApart) && row.length < next.length && !hasValue(next)) return true;
  return isRuledOff && (row.length === 1 || row.length * 3 < fullest.length);
}

/** The same rows, with a stand-in in place of each table's. */
export function withAlignedTables(given: readonly Row[], rules: Rules): readonly Row[] {
  if (!given.some(isTabular)) return given;
  const rows = given.map(withSigns);
  const replaced = new Map<number, Row | undefined>();
  const isFree = (index: number) => index >= 0 && index < rows.length && !replaced.has(index);
  const weight = (index: number) => (rows[index]?.length ?? 0) + (hasValue(rows[index] ?? []) ? 1.5 : 0);
  const seeds = [...rows.keys()].filter((index) => isTabular(rows[index] ?? []));
  for (const seed of seeds.sort((a, b) => weight(b) - weight(a))) {
    if (!isFree(seed)) continue;
    let [start, end] = extend(rows, seed, isFree);
    while (start < seed && isTitle(rows.slice(start, start + 2), rows[seed] ?? [], rules)) start++;
    const own = rows.slice(start, end);
    const words = wordsIn(own.flat());
    const box = unionOf(words.map(({ left, right, y, size }) => ({ left, right, top: y - size * 0.75, bottom: y })));
    const table = own.length > 1 || (own[0]?.length ?? 0) > 2 ? tableOf(cutOffFigures(own), box, rules) : undefined;
    if (!table) continue;
    for (let index = start; index < end; index++) replaced.set(index, undefined);
    replaced.set(start, [spanOf([{ ...wordAt(box, sizeOf(own[0]), 0), paragraphs: [{ lines: [], table }] }])]);
  }
  return given.flatMap((row, index) => {
    const kept = replaced.has(index) ? replaced.get(index) : row;
    return kept ? [kept] : [];
  });
}
