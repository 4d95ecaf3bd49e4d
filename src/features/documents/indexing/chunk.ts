import type { Block, Document, NewChunk } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { figuresIn } from '../../../lib/figures.ts';
import { split } from '../../../lib/split.ts';
import { TERMS_VERSION, termsOf } from '../../../lib/terms.ts';
import { countBreaks, type Mark, type Where } from '../location.ts';

/** Raise the first number when a document would be cut otherwise, so that indexes are built again. */
export const CHUNKING = `2.${TERMS_VERSION}`;

// In UTF-8 bytes, which follow a model's tokens better than characters do from one script to another.
const TARGET_BYTES = 1400;
const MAX_BYTES = 2400;
const MIN_BYTES = 400;
/** A block shorter than this, such as a closing brace, may be in a passage twice. */
const MIN_PARAGRAPH_LENGTH = 20;
const MAX_CONTEXT_LENGTH = 300;
const MAX_HEADER_LENGTH = 4000;

const sizeOf = (block: Block) => Buffer.byteLength(block.text);

/** A long text as pieces that join to give it again. Part of a figure line would pass for the document's own words. */
function splitAroundFigures(text: string): string[] {
  const pieces: string[] = [];
  let done = 0;
  for (const { start, end } of figuresIn(text)) {
    pieces.push(...split(text.slice(done, start), MAX_BYTES / 1.2), text.slice(start, end));
    done = end;
  }
  return pieces.concat(split(text.slice(done), MAX_BYTES / 1.2));
}

/** The column names that a row needs, unless a block of its passage gives them. */
const missingHeader = ({ header }: Block, group: readonly Block[]): string | undefined =>
  header && !group.some(({ text }) => text.split('\n', 1)[0]?.trim() === header) ? header : undefined;

/** A block as pieces that each fit in a passage, with no blank lines around them. */
function* piecesOf(block: Block): Generator<Block> {
  const [first, last] = block.lines ?? [0, -1];
  const isVerbatim = countBreaks(block.text) === last - first;
  let line = first;
  for (const piece of sizeOf(block) > MAX_BYTES ? splitAroundFigures(block.text) : [block.text]) {
    const start = piece.lastIndexOf('\n', piece.search(/\S/)) + 1;
    const text = piece.slice(start).trimEnd().toWellFormed();
    const from = line + countBreaks(piece, 0, start);
    if (text) yield { ...block, text, lines: isVerbatim ? [from, from + countBreaks(text)] : block.lines };
    line += countBreaks(piece);
  }
}

function belongs(block: Block, group: readonly Block[], size: number): boolean {
  const last = group.at(-1);
  if (!last) return true;
  if (block.alone || last.alone || (block.heading && !last.heading)) return false;
  if (block.page !== last.page || block.slide !== last.slide || block.sheet !== last.sheet) return false;
  if (block.cell !== last.cell) return false;
  // A passage's context has room for the column names of one table.
  if (missingHeader(block, group) && group.some(({ header }) => header && header !== block.header)) return false;
  // So that a citation of either copy leads to that copy.
  if (block.text.length >= MIN_PARAGRAPH_LENGTH && group.some(({ text }) => text === block.text)) return false;
  return size + sizeOf(block) <= (size < MIN_BYTES || last.heading ? MAX_BYTES + MIN_BYTES : TARGET_BYTES);
}

function follows(before: Block, block: Block): boolean {
  if (before.row !== undefined && block.row !== undefined) return true;
  return before.lines !== undefined && block.lines?.[0] === before.lines[1] + 1;
}

function join(group: readonly Block[]): { text: string; lines: Mark[]; rows: Mark[] } {
  let text = '';
  const lines: Mark[] = [];
  const rows: Mark[] = [];
  for (const [i, block] of group.entries()) {
    const before = group[i - 1];
    if (before) text += follows(before, block) ? '\n' : '\n\n';
    if (block.lines) lines.push([text.length, ...block.lines]);
    if (block.row !== undefined) rows.push([text.length, block.row, block.row]);
    text += block.text;
  }
  return { text, lines, rows };
}

function chunkOf(
  group: readonly Block[],
  headings: readonly Block[],
  title: string | undefined,
  name: string,
): NewChunk<Where> {
  const { text, lines, rows } = join(group);
  const { page, slide, sheet, cell, alone } = group[0] ?? {};
  const titleOf = (heading: Block) => oneLine(heading.text.replace(/^#+\s|\n[=-]+$/g, ''), 100);
  const section = headings.map(titleOf).join(' > ') || undefined;
  const above = headings.filter((heading) => !group.includes(heading)).map(titleOf);
  const topic = title ?? (alone || section || !/\p{L}{3}.*\./u.test(name) ? undefined : name);
  const path = [...new Set([topic && !section?.startsWith(topic) ? topic : '', sheet, ...above])].filter(Boolean);
  const row = group.find((block) => missingHeader(block, group));
  const context = [oneLine(path.join(' > '), MAX_CONTEXT_LENGTH), oneLine(row?.header ?? '', MAX_HEADER_LENGTH)]
    .filter(Boolean)
    .join('\n');
  return {
    text,
    context,
    where: {
      page,
      slide,
      sheet,
      ...(cell && { cell }),
      section,
      ...(lines.length > 0 && { lines }),
      ...(rows.length > 0 && { rows }),
    },
    terms: termsOf([topic === name ? '' : name, context, text].join('\n')),
  };
}

/** Cuts a document along its structure. No passage crosses a heading, a page, a slide, a sheet, a cell or a record. */
export function chunkDocument({ title, blocks }: Document, fileName: string): NewChunk<Where>[] {
  const chunks: NewChunk<Where>[] = [];
  let headings: Block[] = [];
  let group: Block[] = [];
  let size = 0;
  const close = () => {
    if (group.length > 0) chunks.push(chunkOf(group, headings, title, fileName));
    group = [];
    size = 0;
  };
  for (const whole of blocks) {
    for (const block of piecesOf(whole)) {
      const last = group.at(-1);
      if (!belongs(block, group, size)) close();
      if (last && (last.slide !== block.slide || last.sheet !== block.sheet)) headings = [];
      const level = block.heading;
      if (level) headings = [...headings.filter(({ heading = 0 }) => heading < level), block];
      group.push(block);
      size += sizeOf(block) + 2;
    }
  }
  close();
  return chunks;
}
