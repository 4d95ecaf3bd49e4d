import { Document, Footer, Packer, PageNumber, Paragraph, type ParagraphChild, type Table, TextRun } from 'docx';
import type { Token, Tokens } from 'marked';
import { oneLine } from '../../../../lib/clip.ts';
import { isChartBlock, parseChart, replaceDrawnCharts } from '../chart.ts';
import { plainText } from '../markdown.ts';
import { chartRun } from './chart-run.ts';
import { type Conversion, inline, verbatim } from './inline.ts';
import { INDENT, LINE, listLevels, MAX_LEVEL, styles } from './styles.ts';
import { allTokens, parseReport, type ReportToken, tokensOf } from './syntax.ts';
import { table } from './table.ts';
import { forXml } from './text.ts';

type Block = Paragraph | Table;

interface Place {
  /** How many lists and quotations are around the block. */
  readonly depth: number;
  readonly style?: string;
  /** The heading that is the document's title. */
  readonly title?: ReportToken;
}

/** Code in these languages stands for a drawing, which a reader of the Word file would expect to see. */
const DRAWING = /^(mermaid|math|latex|dot|graphviz|plantuml|vega(-lite)?)$/i;
const NUMBERED = /^\W*(fig(ure|\.)?|chart|exhibit)\s*\d/i;

/** A picture or a chart on a line of its own. `caption` is Markdown. */
function figure(children: ParagraphChild[], caption: string, to: Conversion): Paragraph[] {
  const drawing = new Paragraph({ style: 'Figure', keepNext: caption !== '', children });
  if (!caption) return [drawing];
  const number = ++to.counts.figures;
  const [words] = parseReport(NUMBERED.test(caption) ? caption : `**Figure ${number}.** ${caption}`);
  const tokens = words?.type === 'paragraph' ? words.tokens : [];
  return [drawing, new Paragraph({ style: 'Caption', children: inline(tokens, to) })];
}

function code(token: Tokens.Code, to: Conversion): Paragraph[] | undefined {
  if (DRAWING.test(token.lang ?? '')) to.losses.add(`A ${token.lang} block is not drawn, and stays as code.`);
  if (!isChartBlock(token)) return undefined;
  const chart = parseChart(token.text);
  if (typeof chart !== 'string') return figure([chartRun(chart, ++to.counts.charts)], chart.title, to);
  to.losses.add(`The chart "${oneLine(token.text, 40)}" stays as code: ${chart}.`);
  return undefined;
}

function list({ ordered, start, items }: Tokens.List, place: Place, to: Conversion): Block[] {
  const reference = `list-${to.lists.length}`;
  to.lists.push({ reference, levels: listLevels(ordered ? Number(start) : undefined) });
  const numbering = { reference, level: Math.min(place.depth, MAX_LEVEL) };
  return items.flatMap((item) => {
    const tokens = tokensOf(item.tokens);
    const box = tokens.filter(({ type }) => type === 'checkbox');
    const [first, ...rest] = tokens.slice(box.length);
    const opensWithText = first?.type === 'text' || first?.type === 'paragraph';
    return [
      new Paragraph({ numbering, children: inline([...box, ...(opensWithText ? (first.tokens ?? []) : [])], to) }),
      ...blocks(opensWithText ? rest : tokens.slice(box.length), { ...place, depth: place.depth + 1 }, to),
    ];
  });
}

function blocks(tokens: readonly Token[], place: Place, to: Conversion): Block[] {
  const { depth, style } = place;
  const indent = depth > 0 ? { left: INDENT * Math.min(depth, MAX_LEVEL + 1) } : undefined;
  const shown = tokensOf(tokens).filter(({ type }) => type !== 'space');
  return shown.flatMap((token, i): Block[] => {
    switch (token.type) {
      case 'heading': {
        const level = token === place.title ? 'Title' : `Heading${token.depth}`;
        return [new Paragraph({ style: level, children: inline(token.tokens, to) })];
      }
      case 'paragraph':
      case 'text': {
        const [first, ...rest] = tokensOf(token.tokens);
        const isPicture = first?.type === 'image' && typeof to.pictures.get(first.href) === 'object';
        if (isPicture && rest.every(({ type }) => type === 'noteMark'))
          return figure(inline([first], to), first.text + rest.map(({ raw }) => raw).join(''), to);
        // A line that introduces a table or a list stays on its page.
        const keepNext = (/^(table|list)$/.test(shown[i + 1]?.type ?? '') && token.text.length < 200) || undefined;
        return [
          new Paragraph({ style, indent, keepNext, widowControl: true, children: inline(token.tokens ?? [token], to) }),
        ];
      }
      case 'html':
        return /^<!--(?:(?!-->).)*-->\s*$/s.test(token.text)
          ? []
          : [new Paragraph({ style, indent, children: inline([token], to) })];
      case 'code':
        return code(token, to) ?? [new Paragraph({ style: 'Code', indent, children: verbatim(token.text) })];
      case 'blockquote':
        return blocks(token.tokens, { ...place, depth: depth + 1, style: 'Quote' }, to);
      case 'list':
        return list(token, place, to);
      case 'table':
        // Word joins two tables that touch, and leaves no space after one.
        return [table(token, to), new Paragraph({ spacing: { after: 0, line: 160, lineRule: 'exact' } })];
      case 'hr':
        return [new Paragraph({ border: { bottom: LINE } })];
      default:
        return [];
    }
  });
}

export async function toDocx(markdown: string, loadPictures: (addresses: string[]) => Promise<Conversion['pictures']>) {
  const tokens = parseReport(replaceDrawnCharts(markdown, (block) => `\`\`\`chart\n${block}\n\`\`\``));
  const all = allTokens(tokens);
  const to: Conversion = {
    pictures: await loadPictures(all.flatMap((token) => (token.type === 'image' ? token.href : []))),
    notes: new Map(all.flatMap((token) => (token.type === 'note' ? [[token.text, token.tokens ?? []]] : []))),
    footnotes: [],
    lists: [],
    counts: { figures: 0, charts: 0, pictures: 0, tables: 0 },
    losses: new Set(),
  };
  const [first, ...later] = tokens.filter((token) => token.type === 'heading');
  const isTitle = first?.depth === 1 && later.every(({ depth }) => depth > 1);
  const children = blocks(tokens, { depth: 0, title: isTitle ? first : undefined }, to);
  for (const label of to.notes.keys())
    if (!to.footnotes.some((note) => note.label === label))
      to.losses.add(`The footnote [^${label}] is left out, since nothing refers to it.`);

  const pageNumber = new TextRun({ children: [PageNumber.CURRENT] });
  const footer = new Paragraph({ style: 'Footer', alignment: 'center', children: [pageNumber] });
  const document = new Document({
    title: forXml(plainText(first?.raw.replace(/\[\^[^\]]*\]/g, '') ?? '')).trim(),
    creator: 'Heddle',
    lastModifiedBy: 'Heddle',
    styles,
    numbering: { config: to.lists },
    footnotes: Object.fromEntries(to.footnotes.map(({ children }, i) => [i + 1, { children }])),
    sections: [{ children, footers: { default: new Footer({ children: [footer] }) } }],
  });
  const { charts, pictures, tables } = to.counts;
  const holds = { footnote: to.footnotes.length, table: tables, chart: charts, picture: pictures };
  return { bytes: await Packer.toBuffer(document), holds, losses: [...to.losses] };
}
