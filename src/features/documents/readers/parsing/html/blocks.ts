import type { Block, Document } from 'heddle/pack';
import { DomUtils } from 'htmlparser2';
import { cellText, gridBlocks } from '../grid.ts';
import { isDecoration, Pictures } from '../pictures.ts';
import { contentOf } from './content.ts';
import { BLOCKS, type Element, isElement, isUnread, type Node, named } from './page.ts';
import { dataRows, gridOf, isLabelled } from './tables.ts';

interface Surroundings {
  readonly pictures?: Pictures;
  /** The file at an address, for a page that comes with its files, as a book's chapter does. */
  fileAt?(address: string): Uint8Array | undefined;
}

interface Reading {
  lineAt(offset: number | null): number;
  /** Undefined for an icon. */
  figure(image: Element): Block | undefined;
}

const MAX_ADDRESS_LENGTH = 200;

const isHeading = named(/^h[1-6]$/);
const tidy = (text: string) =>
  text
    .replace(/[^\S\n]+/g, ' ')
    .replace(/ ?\n\s*/g, '\n')
    .trim();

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

function bytesOfData(address: string): Uint8Array {
  const comma = address.indexOf(',');
  const data = address
    .slice(comma + 1)
    .replace(/%([\da-f]{2})/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
  return Buffer.from(data, /;base64$/i.test(address.slice(0, comma)) ? 'base64' : 'latin1');
}

function figureOf({ attribs }: Element, pictures: Pictures, fileAt: Surroundings['fileAt']): Block | undefined {
  const { alt = '', title = '', style = '' } = attribs;
  const address = attribs.src?.trim() ?? '';
  const size = (side: string) =>
    Number(
      new RegExp(`(?:^|[;\\s])${side}:\\s*(\\d+)px`).exec(style)?.[1] ??
        (attribs[side]?.replace('px', '') || undefined),
    );
  if (!address || isDecoration(size('width'), size('height'))) return undefined;
  if (/^data:/i.test(address)) return pictures.add(() => bytesOfData(address), alt || title);
  const where = address.slice(0, MAX_ADDRESS_LENGTH);
  return pictures.add(() => fileAt?.(address) ?? where, fileAt ? alt || title : `${alt || title} (at ${where})`);
}

/** Inside a table, figures go to `afterRow`. Elsewhere they follow their paragraph. */
function blocksOf(nodes: readonly Node[], reading: Reading, afterRow?: Block[]): Block[] {
  const { lineAt } = reading;
  const figures: Block[] = [];
  const blocks: Block[] = [];
  let text = '';
  let marker = '';
  let lines: [number, number] | undefined;

  function flush(within?: Element): void {
    const content = within?.name === 'pre' ? text.replace(/^\s*\n/, '').trimEnd() : tidy(text);
    if (content && lines) {
      const heading = within && isHeading(within) && Number(within.name[1]);
      blocks.push(
        heading
          ? { text: (marker.replaceAll('- ', '') + content).replaceAll('\n', ' '), heading, lines }
          : { text: marker + content, lines },
      );
      marker = '';
    }
    [text, lines] = ['', undefined];
    for (const figure of figures.splice(0)) (afterRow ?? blocks).push(figure);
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
    const inRow = afterRow ?? [];
    const grid = gridOf(
      rows,
      ({ children }) => cellText(blocksOf(children, reading, inRow)),
      (row) => ({
        place: { lines: [lineAt(row.startIndex), lineAt(row.endIndex)] },
        after: afterRow ? [] : inRow.splice(0),
      }),
    );
    const hasHeader = !isLabelled(rows);
    for (const { header, ...row } of gridBlocks(grid)) blocks.push(header && hasHeader ? { ...row, header } : row);
  }

  function addImage(image: Element): void {
    const figure = reading.figure(image);
    const line = lineAt(image.startIndex);
    if (figure) figures.push({ ...figure, lines: [line, line] });
    // In a table, an icon such as a tick is the cell's value.
    else if (afterRow && image.attribs.alt?.trim()) {
      text += `[${image.attribs.alt.trim()}]`;
      lines ??= [line, line];
    }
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
    if (node.name === 'img') addImage(node);
    const isBlock = !within && BLOCKS.has(node.name);
    if (isBlock) flush();
    if (node.name === 'li') marker += `${node.attribs['data-marker'] ?? '-'} `;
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

/** A page's main content as plain text, without its scripts, styles and navigation. Each block knows its lines. */
export function fromHtml(source: string, { pictures = new Pictures(), fileAt }: Surroundings = {}): Document {
  const { nodes, main, title } = contentOf(source, (address) => new TextDecoder().decode(fileAt?.(address)));
  const reading: Reading = { lineAt: lineFinder(source), figure: (image) => figureOf(image, pictures, fileAt) };
  const content = main ? blocksOf([main], reading) : [];
  return { ...(title && { title }), blocks: content.length > 0 ? content : blocksOf(nodes, reading) };
}
