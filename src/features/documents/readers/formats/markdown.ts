import type { Block, Document, DocumentFile } from 'heddle/pack';
import { isBlank, textOf, verbatim } from '../parsing/text.ts';

const HEADING = /^ {0,3}(#{1,6})[ \t]+\S/;
const UNDERLINE = /^ {0,3}(=+|-+)[ \t]*$/;
const FENCE = /^\s*(`{3,}(?!.*`)|~{3,})/;
const NO_PARAGRAPH = /^( {4}|\t| {0,3}([-*+>]|\d+[.)])\s)/;

const isTableRule = (line = '') => /^[\s|:-]+$/.test(line) && line.includes('|') && line.includes('-');

/** The index of the first line from `start` that passes a test, or the number of lines. */
function seek(lines: readonly string[], start: number, test: (line: string, index: number) => boolean): number {
  let index = start;
  while (index < lines.length && !test(lines[index] ?? '', index)) index++;
  return index;
}

function frontMatterLength(lines: readonly string[]): number {
  const mark = lines[0]?.trimEnd();
  if ((mark !== '---' && mark !== '+++') || isBlank(lines[1])) return 0;
  const last = seek(lines, 1, (line) => line.trimEnd() === mark || line === '...');
  return last < lines.length ? last + 1 : 0;
}

function* blocksFrom(lines: readonly string[], from: number): Generator<Block> {
  const startsTable = (index: number) => lines[index]?.includes('|') && isTableRule(lines[index + 1]);
  const interrupts = (line: string) => isBlank(line) || HEADING.test(line) || FENCE.test(line);

  for (let start = from, end = from; start < lines.length; start = end) {
    const line = lines[start] ?? '';
    end = start + 1;
    if (isBlank(line) || UNDERLINE.test(line)) continue;
    const fence = FENCE.exec(line)?.[1];
    const hashes = HEADING.exec(line)?.[1];
    if (fence) {
      const closes = (text: string) => /^(`+|~+)$/.test(text) && text.startsWith(fence);
      end = Math.min(lines.length, seek(lines, end, (next) => closes(next.trim())) + 1);
      yield verbatim(lines, start, end);
    } else if (hashes) {
      yield { ...verbatim(lines, start, end), heading: hashes.length };
    } else if (startsTable(start)) {
      yield verbatim(lines, start, start + 2);
      end = seek(lines, start + 2, (next) => interrupts(next) || !next.includes('|'));
      for (let row = start + 2; row < end; row++) yield { ...verbatim(lines, row, row + 1), header: line.trim() };
    } else {
      end = seek(lines, end, (next, index) => interrupts(next) || UNDERLINE.test(next) || !!startsTable(index));
      const underline = NO_PARAGRAPH.test(line) ? undefined : UNDERLINE.exec(lines[end] ?? '')?.[1];
      yield { ...verbatim(lines, start, end), ...(underline && { heading: underline.startsWith('=') ? 1 : 2 }) };
    }
  }
}

export default async function readMarkdown({ bytes }: DocumentFile): Promise<Document> {
  const lines = (await textOf(bytes)).replace(/\n$/, '').split('\n');
  const matterEnd = frontMatterLength(lines);
  const matter = matterEnd > 2 ? [verbatim(lines, 1, matterEnd - 1)] : [];
  const blocks = [...matter, ...blocksFrom(lines, matterEnd)];
  const declared = /^title *[:=](.+)/m.exec(matter[0]?.text ?? '')?.[1]?.trim();
  const first = blocks.find(({ heading }) => heading === 1)?.text.trim();
  return { title: declared?.replace(/^(["'])(.*)\1$/, '$2') ?? first?.replace(/^#\s+|\s#+$/g, ''), blocks };
}
