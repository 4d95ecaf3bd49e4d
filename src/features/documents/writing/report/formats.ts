// How a saved report is read for its check, and marked where that fails. A mark ends its paragraph or row.
import { basename } from 'node:path';
import { type Block, type Context, Readers } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { cellsOf, isRule } from '../../cite/sentences.ts';
import { paragraphsOf, textOf } from '../edit/paragraphs.ts';
import { textElement } from '../edit/rewrite.ts';
import { around, WordFile } from '../edit/word-file.ts';
import type { Finding } from './check-report.ts';
import { keyOf } from './evidence.ts';

export const DOUBT = / ?(?:\*\*)?\[unconfirmed: [^\]\n]*\](?:\*\*)?/g;
const HIGHLIGHT = '<w:rPr><w:b/><w:highlight w:val="yellow"/></w:rPr>';

export interface SavedReport {
  /** Without any marks. */
  readonly blocks: readonly Block[];
  /** The file with these marks, and no others. */
  marked(findings: readonly Finding[]): Buffer;
}

const marksOf = (findings: readonly Finding[]) =>
  [
    ...Map.groupBy(
      findings.filter(({ doubt }) => doubt),
      ({ block }) => block,
    ),
  ].map(([block, own]) => {
    const doubts = [...new Set(own.map(({ doubt }) => doubt))].join('; ');
    return { block, mark: `[unconfirmed: ${oneLine(doubts.replace(/[[\]|*]/g, ''), 200)}]` };
  });

/** Gives whether there were any. */
export function removeMarks(file: WordFile): boolean {
  const marks = paragraphsOf(file.xml(file.main))
    .flatMap(({ pieces }) => pieces)
    .flatMap(({ text, element }) => (text && !text.replace(DOUBT, '') && element?.parent) || []);
  file.splice(
    file.main,
    marks.map((run) => ({ ...run, xml: '' })),
  );
  return marks.length > 0;
}

async function openWord(bytes: Buffer, shown: string, ctx: Context): Promise<SavedReport> {
  const document = await (await ctx.require(Readers)).read({ name: basename(shown), bytes }, ctx.signal);
  const blocks = document.blocks.map((block) => ({ ...block, text: block.text.replace(DOUBT, '') }));
  return {
    blocks,
    marked(findings) {
      const file = new WordFile(bytes, shown);
      const marks = marksOf(findings);
      const before = file.xml(file.main);
      removeMarks(file);
      const xml = file.xml(file.main);
      const rows = Map.groupBy(paragraphsOf(xml), ({ element }) => around(element, 'w:tr') ?? element);
      const lines = [...rows.values()].map((row) => ({
        key: keyOf(row.map(textOf).join('')),
        last: row.at(-1)?.element,
      }));
      const splices = marks.flatMap(({ block, mark }) => {
        // The reader puts a list's own number before a paragraph.
        const wanted = keyOf(blocks[block]?.text);
        const fitting = lines.filter(
          ({ key, last }) => key && wanted.endsWith(key) && xml.endsWith('</w:p>', last?.end),
        );
        const longest = Math.max(...fitting.map(({ key }) => key.length));
        return fitting.flatMap(({ key, last }) => {
          const at = (last?.end ?? 0) - '</w:p>'.length;
          return key.length === longest
            ? { start: at, end: at, xml: `<w:r>${HIGHLIGHT}${textElement(` ${mark}`)}</w:r>` }
            : [];
        });
      });
      file.splice(file.main, [...new Map(splices.map((splice) => [splice.start, splice])).values()]);
      return file.xml(file.main) === before ? bytes : file.pack();
    },
  };
}

/** Front matter, code and comments are not the report's prose. */
const UNREAD =
  /^---\r?\n[\s\S]*?\n---\r?$(?<!\n\r?\n[\s\S]*)|^ *(```+|~~~+)[\s\S]*?(?:^ *\1|(?![\s\S]))|<!--[\s\S]*?-->|^!\[.*\]\(.*\)/gm;
const STARTS_BLOCK = /^\s*(?:[-*+] |\d+[.)] |#+ |\||\[\^[^\]\s]+\]:)/;

function openMarkdown(bytes: Buffer): SavedReport {
  const text = bytes.toString().replace(DOUBT, '');
  const blocks: (Block & { end: number })[] = [];
  let [header, isOpen] = ['', false];
  for (const { 0: raw, index } of text.replace(UNREAD, (part) => part.replace(/[^\n]/g, ' ')).matchAll(/^.*/gm)) {
    const line = raw.trim().replace(/\\(?=[^\w\s|])|\\(?=_)/g, '');
    const end = index + raw.replace(/\s*\|?\s*$/, '').length;
    const [hashes] = /^#+(?= )/.exec(line) ?? [];
    const last = blocks.at(-1);
    if (isRule(line) && line.includes('|')) header = last?.text ?? '';
    else if (!line || hashes) header = '';
    if (isRule(line) || !line) isOpen = false;
    else if (header || line.startsWith('|')) blocks.push({ text: cellsOf(line).join(' | '), header, end });
    else if (isOpen && last && !STARTS_BLOCK.test(line)) blocks.splice(-1, 1, { text: `${last.text} ${line}`, end });
    else {
      blocks.push({ text: line.replace(/^#+ /, ''), heading: hashes?.length, end });
      isOpen = !hashes;
    }
  }
  return {
    blocks,
    marked(findings) {
      const marks = marksOf(findings).map(({ block, mark }) => ({ at: blocks[block]?.end ?? 0, mark }));
      const put = (done: string, { at, mark }: (typeof marks)[number]) =>
        `${done.slice(0, at)} **${mark}**${done.slice(at)}`;
      return Buffer.from(marks.sort((a, b) => b.at - a.at).reduce(put, text));
    },
  };
}

export const openReport = async (bytes: Buffer, shown: string, ctx: Context): Promise<SavedReport> =>
  /\.docx$/i.test(shown) ? openWord(bytes, shown, ctx) : openMarkdown(bytes);
