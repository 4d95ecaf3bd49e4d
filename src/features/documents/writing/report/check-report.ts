// Checks the quotes and the numbers of a saved report.

import type { Block, Citation } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { withUnit } from '../../cite/calc.ts';
import { failure, type Sources } from '../../cite/check.ts';
import { ClaimChecker } from '../../cite/check-claims.ts';
import { claimedNumbers } from '../../cite/claimed-numbers.ts';
import { cellsOf, isRow, MARK, sentenceStarts } from '../../cite/sentences.ts';
import type { Supported } from '../../cite/surroundings.ts';
import { Evidence, keyOf } from './evidence.ts';
import { IS_SOURCES_HEADING, type Note, readNote, UNSUPPORTED } from './notes.ts';

const NOTE_MARK = /\s?\[\^([^\]\s]+)\]/g;
const NOTE_LINE = /^\[\^([^\]\s]+)\]:\s*(.*)/s;
/** What a reader adds for a picture, a chart or a comment. */
const ADDED_LINE = /^\[(?:Picture|Chart|Comment|Missing picture)\b.*\]$/s;
const CAPTION = /^(?:figure|chart|table) \d/i;
/** The writer's own number, which says that it is one. */
const OWN_NUMBER = /\S*\d\S*(?: [^\s\d]+){0,3} \((?:proposed|assumed|estimated)\)/gi;
/** The time between two dates is the writer's way of telling them. */
const INTERVAL = /\b[a-z]+ (?:day|week|month|year)s (?:later|earlier)\b/gi;
const MONTH = String.raw`(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?`;
const DATE = new RegExp(String.raw`\b(?:\d\d? )?(?:${MONTH} (?:\d\d?, )?)?(20\d\d)(?:-\d\d-\d\d)?\b`, 'gi');

export interface Finding {
  /** The index of the block that is to be marked. */
  readonly block: number;
  /** What is in doubt, for the mark. Empty where the text has a mark already. */
  readonly doubt: string;
  /** With the place. */
  readonly problem: string;
}

export interface CheckedReport {
  readonly citations: readonly Citation[];
  readonly findings: readonly Finding[];
  readonly numbers: number;
}

interface Claim {
  readonly block: number;
  readonly place: string;
  readonly text: string;
  readonly notes: readonly Note[];
  /** The column names, if it is a row. */
  readonly header?: string;
  /** A caption's citation is for its figure, and need not have the caption's own numbers. */
  readonly isCaption: boolean;
}

const isDataRow = (block?: Block) => block !== undefined && (block.header !== undefined || isRow(block.text));
const holding = (notes: readonly Note[]) =>
  notes.flatMap((note) => ('citation' in note && note.citation.supported ? note.citation : []));
const calcsOf = ({ notes }: Claim) => notes.flatMap((note) => ('calc' in note ? note.calc : []));

function claimsOf(blocks: readonly Block[], notes: ReadonlyMap<string, Note | undefined>): Claim[] {
  const notesIn = (text = '') =>
    Array.from(text.matchAll(NOTE_MARK)).flatMap(([, label = '']) => notes.get(label) ?? []);
  const isProse = (block: Block) => !isDataRow(block) && !NOTE_LINE.test(block.text) && !ADDED_LINE.test(block.text);
  let [heading, isInChart] = ['', false];
  return blocks.flatMap((block, index): Claim[] => {
    const { text } = block;
    if (block.heading) heading = text.replace(NOTE_MARK, '');
    if (!isDataRow(block)) isInChart = text.startsWith('[Chart');
    if (NOTE_LINE.test(text) || ADDED_LINE.test(text) || IS_SOURCES_HEADING.test(heading)) return [];
    const place = `${isInChart ? 'in the chart ' : ''}${heading ? `under "${oneLine(heading, 60)}"` : 'at the start'}`;
    if (isDataRow(block)) {
      const next = blocks.findIndex((it, at) => at > index && isProse(it));
      const caption = isInChart ? blocks[next] : blocks.findLast((it, at) => at < index && isProse(it));
      // Numbers that were read from a figure are cited once, for the whole table.
      const seen = notesIn(caption?.text).filter((note) => holding([note])[0]?.figure);
      const row = { text: text.replace(NOTE_MARK, ''), notes: [...notesIn(text), ...seen], header: block.header ?? '' };
      return [{ ...row, block: isInChart && next > 0 ? next : index, place, isCaption: false }];
    }
    const marks = text.match(NOTE_MARK) ?? [];
    const masked = text.replaceAll(MARK, '').replace(NOTE_MARK, MARK);
    const starts = sentenceStarts(masked);
    const isCaption =
      block.heading !== undefined ||
      CAPTION.test(text) ||
      (isDataRow(blocks[index + 1]) && starts.length === 1 && !/[.!?]\uE000*$/.test(masked));
    return starts.flatMap((start, i) => {
      const parts = masked.slice(start, starts[i + 1]).split(MARK);
      const [rest = '', cited] = [parts.pop(), parts.join('')];
      const own = notesIn(marks.splice(0, parts.length).join(''));
      return [
        { block: index, place, isCaption, text: cited, notes: own },
        { block: index, place, isCaption, text: rest, notes: [] },
      ].filter((claim) => claim.text.trim() || claim.notes.length > 0);
    });
  });
}

/** A report's own date, and a date that it looks forward to, are in no source. */
const withoutOwnDates = (text: string) =>
  text.replace(DATE, (date, year) => (Number(year) >= new Date().getFullYear() && Number(year) < 2060 ? '' : date));

/** Where a source's table has this row and this column, the value must be the one in that cell. */
function cellProblem(
  { text, header = '' }: Claim,
  rows: readonly Supported[],
  checker: ClaimChecker,
): string | undefined {
  const [names, cells] = [cellsOf(header), cellsOf(text)];
  for (const [i, cell] of cells.entries()) {
    const name = keyOf(names[i]);
    const same = rows.flatMap((row) => {
      const at = row.columns?.findIndex((column) => keyOf(column) === name) ?? -1;
      const value = cellsOf(row.excerpt ?? row.quote)[at];
      return i > 0 && name && value ? { ...row, excerpt: `${value} |`, columns: [names[i] ?? ''] } : [];
    });
    const [first] = same;
    if (first && checker.claim(cell, same, header))
      return `"${oneLine(text, 160)}" has ${cell}, which is ${first.excerpt.slice(0, -2)} under "${names[i]}" in ${first.source}`;
  }
  return undefined;
}

/**
 * A sentence with a citation answers to that alone. If the report `isWhole`ly this session's work, so does every other
 * number: to the report's citations and calculations, or to what the cited sources say on the same subject.
 */
export function checkReport(
  blocks: readonly Block[],
  sources: Sources & { readonly asked: string },
  isWhole: boolean,
): CheckedReport {
  const notes = new Map<string, Note | undefined>();
  for (const [, label = '', text = ''] of blocks.map((block) => NOTE_LINE.exec(block.text) ?? [])) {
    const note = label ? readNote(text.trim(), sources) : undefined;
    notes.set(label, note && 'isUnread' in note && !isWhole ? undefined : note);
  }
  const claims = claimsOf(blocks, notes);
  const cited = [...new Set(holding(claims.flatMap((claim) => claim.notes)))];
  const findings: Finding[] = [];
  const find = ({ block, place }: Claim, doubt: string, problem: string) =>
    findings.push({ block, doubt, problem: `${place}: ${problem}` });

  const shown = [...new Set(cited.map(({ source }) => source))].flatMap((source) => sources.lookUp(source));
  const evidence = new Evidence(shown);
  const fromFigures = claims.filter((claim) => holding(claim.notes).some(({ figure }) => figure));
  const known = [sources.asked, ...fromFigures.map(({ text }) => text)];
  const calculator = new ClaimChecker({ asked: known.join('\n'), others: cited });
  const failedCalcs = new Map<Claim, { calc: string; problem: string }>();
  // A summary may use a result that is worked out further on, so what fails is tried again at the end.
  for (const _ of ['first', 'again'])
    for (const claim of claims.filter((it) => calcsOf(it).length > 0)) {
      failedCalcs.delete(claim);
      const related = [
        ...holding(claim.notes),
        ...evidence.rowsLike(claim.text),
        ...evidence.about(`${claim.text} ${calcsOf(claim)}`),
      ];
      for (const calc of calcsOf(claim)) {
        const problem = calculator.calc(calc, related);
        if (problem) failedCalcs.set(claim, { calc, problem });
        else known.push(withUnit(calc));
      }
    }
  const results = known.map((text, i) => (i > fromFigures.length ? (text.split(/[=≈]/).at(-1) ?? '') : text));
  const checker = new ClaimChecker({ asked: results.join(';\n'), others: cited });
  const lenient = new ClaimChecker({ asked: known.join(';\n'), others: cited });

  /** What the report's own tables and charts have been found to hold, which its prose may then repeat. */
  const established: Supported[] = [];

  function numberProblem(claim: Claim, text: string): string | undefined {
    const own = holding(claim.notes);
    if (own.some(({ figure }) => figure)) return undefined;
    const rows = claim.header === undefined ? [] : evidence.rowsLike(text);
    const misplaced = cellProblem(claim, rows, checker);
    if (misplaced) return misplaced;
    if (own.length > 0 && !claim.isCaption)
      return (calcsOf(claim).length > 0 ? lenient : checker).claim(text, own, claim.header);
    const words = withoutOwnDates(text);
    if (claimedNumbers(words).length === 0) return undefined;
    // Another row's value is what a slip in a table most often is.
    const isUsable = ({ columns, aside }: Supported) => !aside && (rows.length === 0 || !columns);
    const related = [...cited, ...evidence.about(`${claim.header ?? ''} ${words}`)].filter(
      (it) => !it.figure && isUsable(it),
    );
    return (rows.length > 0 ? checker : lenient)
      .claim(words, [...rows, ...related, ...(claim.header === undefined ? established : [])], claim.header)
      ?.replace(
        /, which (?:the cited|is neither).*$/s,
        ', which the cited sources do not give for it, and nothing works out',
      );
  }

  let numbers = 0;
  const isCited = claims.some((claim) => claim.notes.some((note) => 'citation' in note));
  const isProse = ({ header }: Claim) => Number(header === undefined);
  for (const claim of claims.toSorted((a, b) => isProse(a) - isProse(b))) {
    const broken = claim.notes.flatMap((note) => ('citation' in note && !note.citation.supported ? note.citation : []));
    const failedCalc = isWhole ? failedCalcs.get(claim) : undefined;
    if (claim.text.includes(UNSUPPORTED)) find(claim, '', `the citation failed in "${oneLine(claim.text, 160)}"`);
    else if (broken[0]) find(claim, 'the quotation in its footnote', broken[0].problem);
    else if (failedCalc) find(claim, failedCalc.calc, failedCalc.problem);
    else if ((isWhole && isCited) || holding(claim.notes).length > 0) {
      const text = claim.text.replace(OWN_NUMBER, '').replace(INTERVAL, '').trim();
      const problem = numberProblem(claim, text);
      if (!problem && claim.header !== undefined)
        established.push({ supported: true, number: 0, source: '', quote: text, columns: cellsOf(claim.header) });
      numbers += claimedNumbers(text).length;
      if (problem) find(claim, /" has (.{1,80}?), which /.exec(problem)?.[1] ?? 'this claim', problem);
    }
  }
  findings.sort((a, b) => a.block - b.block);
  const distinct = [...new Map(cited.map((citation) => [JSON.stringify(citation), citation])).values()];
  return { citations: distinct.map((citation, i) => ({ ...citation, number: i + 1 })), findings, numbers };
}

/** For the verdict, to which a wrong figure is a citation that failed. */
export const citationsOf = (path: string, { citations, findings }: CheckedReport): Citation[] => [
  ...citations,
  ...findings.map(({ doubt, problem }) => failure(path, doubt, `${path}, ${problem}`)),
];
