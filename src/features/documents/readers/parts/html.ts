import type { Block, Document } from 'heddle/pack';
import { DomUtils, parseDocument } from 'htmlparser2';
import { type Markdown, markdownFor } from './html-markdown.ts';
import { makeShallow } from './shallow.ts';
import { tableBlocks } from './table.ts';

type Node = ReturnType<typeof parseDocument>['children'][number];
type Element = ReturnType<typeof DomUtils.findAll>[number];

const words = (list: string) => new Set(list.split(/\s+/));
const UNREAD = words(
  'title script style template noscript svg canvas iframe nav select button dialog rp rt annotation',
);
const FURNITURE = words('navigation banner contentinfo search menu menubar');
const BLOCKS = words(`address article aside blockquote caption center dd details div dl dt fieldset figcaption figure
  footer form h1 h2 h3 h4 h5 h6 header hr li main ol p pre section summary table td th tr ul`);
const MAX_SPANNED = 100;

const isElement = (node: Node): node is Element => 'attribs' in node;
const named = (pattern: RegExp) => (element: Element) => pattern.test(element.name);
const isHeading = named(/^h[1-6]$/);
const holdsBlocks = ({ children }: Element) => DomUtils.existsOne(({ name }) => BLOCKS.has(name), children);
const tidy = (text: string) =>
  text
    .replace(/[^\S\n]+/g, ' ')
    .replace(/ ?\n\s*/g, '\n')
    .trim();

function isUnread({ name, attribs, parent }: Element): boolean {
  const isPageFooter = name === 'footer' && parent && isElement(parent) && parent.name === 'body';
  const isHidden =
    ('hidden' in attribs && attribs.hidden !== 'until-found') || /display:\s*none/.test(attribs.style ?? '');
  const isWidget = /\b(headerlink|noprint|navbar|mw-editsection|mw-portlet|catlinks)\b/.test(attribs.class ?? '');
  return UNREAD.has(name) || FURNITURE.has(attribs.role ?? '') || isPageFooter || isHidden || isWidget;
}

/** Gives the line of an offset in the source. */
function lineFinder(source: string): (offset: number | null) => number {
  const ends = Array.from(source.matchAll(/\n/g), ({ index }) => index);
  return (offset) => {
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((ends[middle] ?? 0) < (offset ?? 0)) low = middle + 1;
      else high = middle;
    }
    return low + 1;
  };
}

/** The rows of a table of data. A table that lays out a page has none. */
function dataRows(table: Element): Element[] {
  if (DomUtils.existsOne(named(/^(table|h[1-3]|pre)$/), table.children)) return [];
  const rowsIn = (node: Node): Element[] => {
    if (!isElement(node) || isUnread(node)) return [];
    return node.name === 'tr' ? [node] : node.children.flatMap(rowsIn);
  };
  return rowsIn(table);
}

function blocksOf(nodes: readonly Node[], lineAt: ReturnType<typeof lineFinder>, markdown?: Markdown): Block[] {
  const blocks: Block[] = [];
  let text = '';
  let marker = '';
  let lines: [number, number] | undefined;

  function flush(within?: Element): void {
    const content = within?.name === 'pre' ? text.replace(/^\s*\n/, '').trimEnd() : tidy(text);
    if (content && lines) {
      const heading = within && isHeading(within) && Number(within.name[1]);
      blocks.push(
        heading ? { text: content.replaceAll('\n', ' '), heading, lines } : { text: marker + content, lines },
      );
      marker = '';
    }
    [text, lines] = ['', undefined];
  }

  /** A caption, and any text astray between rows or cells, which browsers show above the table. */
  function visitOutsideCells(node: Node): void {
    if (!isElement(node) || isUnread(node)) visit(node);
    else if (node.name === 'tr') for (const child of node.children.filter((child) => !isElement(child))) visit(child);
    else if (DomUtils.existsOne(named(/^tr$/), node.children)) node.children.forEach(visitOutsideCells);
    else visit(node);
  }

  function addTable(table: Element, rows: readonly Element[]): void {
    visitOutsideCells(table);
    flush();
    // What a cell that spans rows has left to fill, by column.
    const spanning: { text: string; rows: number }[] = [];
    const filledIn = rows.map((row) => {
      const cells: string[] = [];
      const carryDown = () => {
        for (let above = spanning[cells.length]; above && above.rows-- > 0; above = spanning[cells.length])
          cells.push(above.text);
      };
      for (const cell of row.children.filter(isElement)) {
        carryDown();
        const content = blocksOf(cell.children, lineAt, markdown).map((block) => block.text.replaceAll('\n', ' '));
        spanning[cells.length] = { text: content.join(' '), rows: Number(cell.attribs.rowspan) - 1 };
        cells.push(content.join(' '));
        for (let more = Math.min(Number(cell.attribs.colspan), MAX_SPANNED); more > 1; more--) cells.push('');
      }
      carryDown();
      return { cells, place: { lines: [lineAt(row.startIndex), lineAt(row.endIndex)] as const } };
    });
    // With a label at the start of every row, the first row names no columns.
    const isLabelled =
      rows.every((row) => row.children.filter(isElement).filter(named(/^th$/)).length < 2) &&
      DomUtils.existsOne(named(/^th$/), rows.slice(1));
    if (markdown) return void blocks.push(...markdown.table(filledIn, isLabelled));
    for (const { header, ...row } of tableBlocks(filledIn))
      blocks.push(header && !isLabelled ? { ...row, header } : row);
  }

  function addInline(element: Element, mark: Markdown['inline'], within?: Element): void {
    const before = text;
    text = '';
    for (const child of element.children) visit(child, within);
    text = before + mark(element, text);
    lines ??= [lineAt(element.startIndex), lineAt(element.endIndex)];
  }

  /** `within` is the heading or `pre` around the node, inside which nothing starts a block. */
  function visit(node: Node, within?: Element): void {
    if (node.type === 'text') {
      text += within?.name === 'pre' ? node.data : node.data.replace(/\s+/g, ' ');
      const lead = node.data.search(/\S/);
      if (lead === -1) return;
      const trail = node.data.length - node.data.trimEnd().length;
      lines = [lines?.[0] ?? lineAt((node.startIndex ?? 0) + lead), lineAt((node.endIndex ?? 0) - trail)];
    }
    if (!isElement(node) || isUnread(node)) return;
    if (node.name === 'br') text += '\n';
    // A page may hold one example in two languages, and show either.
    if (
      markdown &&
      within?.name === 'pre' &&
      node.name === 'code' &&
      node.prev &&
      'name' in node.prev &&
      node.prev.name === 'code'
    )
      text += '\n';
    const isMarked = markdown?.isInline(node) && within?.name !== 'pre';
    if (markdown && isMarked && (within || !holdsBlocks(node))) return void addInline(node, markdown.inline, within);
    const isBlock = !within && (BLOCKS.has(node.name) || isMarked);
    if (isBlock) flush();
    const first = blocks.length;
    if (node.name === 'li' && !markdown) marker = '- ';
    const rows = isBlock && node.name === 'table' ? dataRows(node) : [];
    const inner = within ?? (isHeading(node) || node.name === 'pre' ? node : undefined);
    if (rows.length > 0) addTable(node, rows);
    else for (const child of node.children) visit(child, inner);
    if (isBlock) flush(inner);
    if (isBlock) for (const block of markdown?.block(node, blocks.splice(first)) ?? []) blocks.push(block);
    if (node.name === 'li') marker = '';
  }

  for (const node of nodes) visit(node);
  flush();
  return blocks;
}

/** A page's main content, without its scripts, styles and navigation. Given its `address`, it is Markdown. */
export function fromHtml(source: string, address?: string): Document {
  const { children } = parseDocument(source, {
    withStartIndices: true,
    withEndIndices: true,
    recognizeSelfClosing: true,
  });
  makeShallow(children, isUnread);
  const lineAt = lineFinder(source);
  const base = address && DomUtils.findOne((it) => it.name === 'base' && 'href' in it.attribs, children)?.attribs.href;
  const markdown = address ? markdownFor(URL.parse(base ?? '', address) ?? new URL(address)) : undefined;
  const main = DomUtils.findOne((it) => (it.name === 'main' || it.attribs.role === 'main') && !isUnread(it), children);
  const content = main ? blocksOf([main], lineAt, markdown) : [];
  const title = tidy(DomUtils.textContent(DomUtils.findOne(named(/^title$/), children) ?? []).replaceAll('\n', ' '));
  return { ...(title && { title }), blocks: content.length > 0 ? content : blocksOf(children, lineAt, markdown) };
}
