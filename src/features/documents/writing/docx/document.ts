import { Document, Footer, type ILevelsOptions, Packer, PageNumber, Paragraph, type Table, TextRun } from 'docx';
import type { Token, Tokens } from 'marked';
import { known, parse, plainText } from '../markdown.ts';
import { forXml, inline, verbatim } from './inline.ts';
import { DEEPEST_LEVEL, INDENT, LINE, listLevels, styles } from './styles.ts';
import { table } from './table.ts';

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
  const numbering = { reference, level: Math.min(place.depth, DEEPEST_LEVEL) };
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
  const indent = depth > 0 ? { left: INDENT * Math.min(depth, DEEPEST_LEVEL + 1) } : undefined;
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
