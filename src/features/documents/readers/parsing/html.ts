import type { Block, Document } from 'heddle/pack';
import { DomUtils, parseDocument } from 'htmlparser2';
import { tableBlocks } from './table.ts';

export type Node = ReturnType<typeof parseDocument>['children'][number];
type Element = ReturnType<typeof DomUtils.findAll>[number];

const words = (list: string) => new Set(list.split(/\s+/));
const UNREAD = words(
  'title script style template noscript svg canvas iframe nav select button dialog rp rt annotation',
);
const UNREAD_ROLES = words('navigation banner contentinfo search menu menubar');
const BLOCKS = words(`address article aside blockquote caption center dd details div dl dt fieldset figcaption figure
  footer form h1 h2 h3 h4 h5 h6 header hr li main ol p pre section summary table td th tr ul`);
const MAX_SPANNED = 100;
const MAX_DEPTH = 200;

const isElement = (node: Node): node is Element => 'attribs' in node;
const named = (pattern: RegExp) => (element: Element) => pattern.test(element.name);
const isHeading = named(/^h[1-6]$/);
const tidy = (text: string) =>
  text
    .replace(/[^\S\n]+/g, ' ')
    .replace(/ ?\n\s*/g, '\n')
    .trim();

export function isUnread({ name, attribs, parent }: Element): boolean {
  const isPageFooter = name === 'footer' && parent && isElement(parent) && parent.name === 'body';
  const isHidden =
    ('hidden' in attribs && attribs.hidden !== 'until-found') || /display:\s*none/.test(attribs.style ?? '');
  const isWidget = /\b(headerlink|noprint|navbar|mw-editsection|mw-portlet|catlinks)\b/.test(attribs.class ?? '');
  return UNREAD.has(name) || UNREAD_ROLES.has(attribs.role ?? '') || isPageFooter || isHidden || isWidget;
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
export function dataRows(table: Element): Element[] {
  if (DomUtils.existsOne(named(/^(table|h[1-3]|pre)$/), table.children)) return [];
  const rowsIn = (node: Node): Element[] => {
    if (!isElement(node) || isUnread(node)) return [];
    return node.name === 'tr' ? [node] : node.children.flatMap(rowsIn);
  };
  return rowsIn(table);
}

/** With a label at the start of every row, the first row names no columns. */
export const isLabelled = (rows: readonly Element[]): boolean =>
  rows.every((row) => row.children.filter(isElement).filter(named(/^th$/)).length < 2) &&
  DomUtils.existsOne(named(/^th$/), rows.slice(1));

interface Cell {
  readonly text: string;
  readonly rowspan?: string | null;
  readonly colspan?: string | null;
}

/** The text in each row and column. A cell that spans rows is repeated in each, and one that spans columns is padded. */
export function gridOf(rows: readonly (readonly Cell[])[]): string[][] {
  // What a cell that spans rows has left to fill, by column.
  const spanning: { text: string; rows: number }[] = [];
  return rows.map((row) => {
    const cells: string[] = [];
    const carryDown = () => {
      for (let above = spanning[cells.length]; above && above.rows-- > 0; above = spanning[cells.length])
        cells.push(above.text);
    };
    for (const { text, rowspan, colspan } of row) {
      carryDown();
      spanning[cells.length] = { text, rows: Number(rowspan) - 1 };
      cells.push(text);
      for (let more = Math.min(Number(colspan), MAX_SPANNED); more > 1; more--) cells.push('');
    }
    carryDown();
    return cells;
  });
}

function blocksOf(nodes: readonly Node[], lineAt: ReturnType<typeof lineFinder>): Block[] {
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
    const textOf = ({ children }: Element) => blocksOf(children, lineAt).map(({ text }) => text.replaceAll('\n', ' '));
    const grid = gridOf(
      rows.map((row) =>
        row.children.filter(isElement).map((cell) => ({ ...cell.attribs, text: textOf(cell).join(' ') })),
      ),
    );
    const placed = rows.map((row, index) => ({
      cells: grid[index] ?? [],
      place: { lines: [lineAt(row.startIndex), lineAt(row.endIndex)] as const },
    }));
    const hasHeader = !isLabelled(rows);
    for (const { header, ...row } of tableBlocks(placed)) blocks.push(header && hasHeader ? { ...row, header } : row);
  }

  /** `within` is the heading or `pre` around the node, inside which nothing starts a block. */
  function visit(node: Node, within?: Element): void {
    if (node.type === 'text') {
      text += within?.name === 'pre' ? node.data : node.data.replace(/\s+/g, ' ');
      const lead = node.data.search(/\S/);
      if (lead === -1) return;
      const trailing = node.data.length - node.data.trimEnd().length;
      lines = [lines?.[0] ?? lineAt((node.startIndex ?? 0) + lead), lineAt((node.endIndex ?? 0) - trailing)];
    }
    if (!isElement(node) || isUnread(node)) return;
    if (node.name === 'br') text += '\n';
    const isBlock = !within && BLOCKS.has(node.name);
    if (isBlock) flush();
    if (node.name === 'li') marker = '- ';
    const rows = isBlock && node.name === 'table' ? dataRows(node) : [];
    const inner = within ?? (isHeading(node) || node.name === 'pre' ? node : undefined);
    if (rows.length > 0) addTable(node, rows);
    else for (const child of node.children) visit(child, inner);
    if (isBlock) flush(inner);
    if (node.name === 'li') marker = '';
  }

  for (const node of nodes) visit(node);
  flush();
  return blocks;
}

/** The text under some nodes in order, with each element left empty on both sides of what it held, as a boundary. */
function flattened(nodes: readonly Node[]): Node[] {
  const flat: Node[] = [];
  const pending = nodes.toReversed();
  for (let node = pending.pop(); node; node = pending.pop()) {
    flat.push(node);
    if (!('attribs' in node) || node.children.length === 0) continue;
    const inside = node.children.splice(0).reverse();
    if (isUnread(node)) continue;
    pending.push(node);
    for (const child of inside) pending.push(child);
  }
  return flat;
}

/** Tags that are never closed, as on old pages, nest deeper than a recursive walk can go. Browsers flatten them too. */
function makeShallow(nodes: readonly Node[], depth = 1): void {
  for (const node of nodes) {
    if (!('attribs' in node)) continue;
    if (depth < MAX_DEPTH) makeShallow(node.children, depth + 1);
    else node.children = flattened(node.children);
  }
}

/** A page's nodes, its title, and the element that it declares to be its main content. */
export function parsePage(source: string): { nodes: Node[]; main: Element | null; title: string } {
  const nodes = parseDocument(source, {
    withStartIndices: true,
    withEndIndices: true,
    recognizeSelfClosing: true,
  }).children;
  makeShallow(nodes);
  const main = DomUtils.findOne((it) => (it.name === 'main' || it.attribs.role === 'main') && !isUnread(it), nodes);
  const title = tidy(DomUtils.textContent(DomUtils.findOne(named(/^title$/), nodes) ?? []).replaceAll('\n', ' '));
  return { nodes, main, title };
}

/** A page's main content as plain text, without its scripts, styles and navigation. Each block knows its lines. */
export function fromHtml(source: string): Document {
  const { nodes, main, title } = parsePage(source);
  const lineAt = lineFinder(source);
  const content = main ? blocksOf([main], lineAt) : [];
  return { ...(title && { title }), blocks: content.length > 0 ? content : blocksOf(nodes, lineAt) };
}
