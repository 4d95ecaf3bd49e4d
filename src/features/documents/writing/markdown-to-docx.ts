// Distances are in twentieths of a point, and font sizes in halves of one.
import {
  Document,
  ExternalHyperlink,
  Footer,
  type ILevelsOptions,
  type IRunOptions,
  type IStylesOptions,
  Packer,
  PageNumber,
  Paragraph,
  type ParagraphChild,
  Table,
  TableCell,
  TableRow,
  TextRun,
} from 'docx';
import { decodeHTMLStrict } from 'entities/decode';
import type { Token, Tokens } from 'marked';
import { apportion } from './length.ts';
import { known, parse, plainText } from './markdown.ts';

const INDENT = 480;
/** Between the default margins of an A4 page. */
const TEXT_WIDTH = 9026;
/** Word's lists have nine levels. */
const MAX_LEVEL = 8;

const SHADE = { type: 'clear', color: 'auto', fill: 'F2F2F2' } as const;
const LINE = { style: 'single', size: 4, color: 'BFBFBF' } as const;

const MONOSPACE = { font: 'Courier New', size: 19 };

const heading = (outlineLevel: number, size: number) => ({
  run: { size, bold: true, color: '1F3864' },
  paragraph: { outlineLevel, keepNext: true, spacing: { before: size * 10, after: 120 } },
});

const styles: IStylesOptions = {
  default: {
    document: { run: { font: 'Calibri', size: 22 }, paragraph: { spacing: { after: 140, line: 269 } } },
    heading1: heading(0, 40),
    heading2: heading(1, 30),
    heading3: heading(2, 25),
    heading4: heading(3, 22),
    heading5: heading(4, 22),
    heading6: heading(5, 22),
    listParagraph: { paragraph: { contextualSpacing: true } },
  },
  paragraphStyles: [
    { id: 'Normal', name: 'Normal', quickFormat: true },
    { id: 'Quote', name: 'Quote', basedOn: 'Normal', run: { italics: true, color: '595959' } },
    {
      id: 'Code',
      name: 'Code',
      basedOn: 'Normal',
      run: MONOSPACE,
      paragraph: { shading: SHADE, spacing: { line: 240 } },
    },
    { id: 'TableText', name: 'Table Text', basedOn: 'Normal', paragraph: { spacing: { before: 40, after: 40 } } },
  ],
  characterStyles: [{ id: 'InlineCode', name: 'Inline Code', run: { ...MONOSPACE, shading: SHADE } }],
};

/** `start` is a numbered list's first number. Without it, the list has bullets. */
const listLevels = (start?: number): ILevelsOptions[] =>
  Array.from({ length: MAX_LEVEL + 1 }, (_, level) => ({
    level,
    ...(start === undefined
      ? { format: 'bullet', text: level % 2 ? '–' : '•' }
      : { format: 'decimal', text: `%${level + 1}.`, start }),
    style: { paragraph: { indent: { left: INDENT * (level + 1), hanging: 360 } } },
  }));

/** Word refuses a whole file for one character that XML forbids. */
const forXml = (text: string): string => text.toWellFormed().replace(/[^\t\n -\uFFFD\u{10000}-\u{10FFFF}]/gu, '');

/** Text as it is, with its line breaks. */
const verbatim = (text: string, format: IRunOptions = {}): TextRun[] =>
  forXml(text)
    .replaceAll('\t', '    ')
    .split('\n')
    .map((line, i) => new TextRun({ ...format, text: line, break: i > 0 ? 1 : 0 }));

function inline(tokens: readonly Token[] | undefined, format: IRunOptions = {}): ParagraphChild[] {
  return known(tokens).flatMap((token): ParagraphChild[] => {
    switch (token.type) {
      case 'strong':
        return inline(token.tokens, { ...format, bold: true });
      case 'em':
        return inline(token.tokens, { ...format, italics: true });
      case 'del':
        return inline(token.tokens, { ...format, strike: true });
      case 'codespan':
        return verbatim(token.text, { ...format, style: 'InlineCode' });
      case 'link': {
        // Any other scheme could start a program when it is clicked.
        if (!/^(https?|mailto):/i.test(token.href)) return inline(token.tokens, format);
        const children = inline(token.tokens, { ...format, style: 'Hyperlink' });
        return [new ExternalHyperlink({ link: forXml(token.href), children })];
      }
      case 'image':
        return verbatim(`[${token.text || token.href}]`, format);
      case 'checkbox':
        return verbatim(token.checked ? '☑ ' : '☐ ', format);
      case 'br':
        return verbatim('\n');
      case 'html':
        return verbatim(token.text.replace(/<br\s*\/?>/gi, '\n').replace(/<!--.*?-->/gs, ''), format);
      case 'text':
        return token.tokens
          ? inline(token.tokens, format)
          : verbatim(decodeHTMLStrict(token.text).replaceAll('\n', ' '), format);
      default:
        return verbatim('text' in token ? token.text : token.raw, format);
    }
  });
}

function table({ header, rows }: Tokens.Table): Table {
  const longest = header.map((cell, i) =>
    rows.reduce((most, row) => Math.max(most, row[i]?.text.length ?? 0), cell.text.length),
  );
  const columnWidths = apportion(
    TEXT_WIDTH,
    longest.map((length) => Math.min(40, length) + 6),
  );
  const row = (cells: readonly Tokens.TableCell[], isHeader: boolean) =>
    new TableRow({
      ...(isHeader && { tableHeader: true }),
      children: cells.map(({ tokens, align }) => {
        const children = inline(tokens, isHeader ? { bold: true } : {});
        const paragraph = new Paragraph({ style: 'TableText', alignment: align ?? undefined, children });
        return new TableCell({ shading: isHeader ? SHADE : undefined, children: [paragraph] });
      }),
    });
  return new Table({
    width: { size: TEXT_WIDTH, type: 'dxa' },
    columnWidths,
    margins: { left: 100, right: 100 },
    borders: { top: LINE, bottom: LINE, left: LINE, right: LINE, insideHorizontal: LINE, insideVertical: LINE },
    rows: [row(header, true), ...rows.map((cells) => row(cells, false))],
  });
}

type Block = Paragraph | Table;

interface Place {
  /** How many lists and quotations are around the block. */
  readonly depth: number;
  readonly style?: string;
  /** Collects a numbering for each list, so that each counts from its own start. */
  readonly lists: { reference: string; levels: ILevelsOptions[] }[];
}

function list({ ordered, start, items }: Tokens.List, place: Place): Block[] {
  const reference = `list-${place.lists.length}`;
  place.lists.push({ reference, levels: listLevels(ordered ? Number(start) : undefined) });
  const numbering = { reference, level: Math.min(place.depth, MAX_LEVEL) };
  return items.flatMap((item) => {
    const tokens = known(item.tokens);
    const box = tokens.filter(({ type }) => type === 'checkbox');
    const [first, ...rest] = tokens.slice(box.length);
    const opensWithText = first?.type === 'text' || first?.type === 'paragraph';
    return [
      new Paragraph({ numbering, children: inline([...box, ...(opensWithText ? (first.tokens ?? []) : [])]) }),
      ...blocks(opensWithText ? rest : tokens.slice(box.length), { ...place, depth: place.depth + 1 }),
    ];
  });
}

function blocks(tokens: readonly Token[], place: Place): Block[] {
  const { depth, style } = place;
  const indent = depth > 0 ? { left: INDENT * Math.min(depth, MAX_LEVEL + 1) } : undefined;
  return known(tokens).flatMap((token): Block[] => {
    switch (token.type) {
      case 'heading':
        return [new Paragraph({ style: `Heading${token.depth}`, children: inline(token.tokens) })];
      case 'paragraph':
      case 'text':
        return [new Paragraph({ style, indent, children: inline(token.tokens ?? [token]) })];
      case 'html':
        return [new Paragraph({ style, indent, children: inline([token]) })];
      case 'code':
        return [new Paragraph({ style: 'Code', indent, children: verbatim(token.text) })];
      case 'blockquote':
        return blocks(token.tokens, { ...place, depth: depth + 1, style: 'Quote' });
      case 'list':
        return list(token, place);
      case 'table':
        // Word joins two tables that touch, and leaves no space after one.
        return [table(token), new Paragraph({ spacing: { after: 0 } })];
      case 'hr':
        return [new Paragraph({ border: { bottom: LINE } })];
      default:
        return [];
    }
  });
}

export function toDocx(markdown: string): Promise<Buffer> {
  const tokens = parse(markdown);
  const lists: Place['lists'] = [];
  const children = blocks(tokens, { depth: 0, lists });
  const title = forXml(plainText(tokens.find(({ type }) => type === 'heading')?.raw ?? '')).trim();
  const pageNumber = new Paragraph({
    alignment: 'center',
    children: [new TextRun({ children: [PageNumber.CURRENT] })],
  });
  const sections = [{ children, footers: { default: new Footer({ children: [pageNumber] }) } }];
  return Packer.toBuffer(
    new Document({
      title,
      creator: 'Heddle',
      lastModifiedBy: 'Heddle',
      styles,
      numbering: { config: lists },
      sections,
    }),
  );
}
