// A page from the web, as Markdown. Its main content is chosen as for indexing, by what the page itself declares:
// extractors that guess it, such as Readability, drop much of an index or a list of links.
import type { Document } from 'heddle/pack';
import { DomUtils } from 'htmlparser2';
import Turndown from 'turndown';
import { unmerge } from '../grid.ts';
import { contentOf } from './content.ts';
import { isUnread, type Node, type Element as SourceElement, textNode } from './page.ts';
import { cellsOf, dataRows, gridOf, isLabelled } from './tables.ts';

/** The part of an element of Turndown's DOM that the rules use. */
interface Element {
  readonly nodeName: string;
  readonly textContent: string;
  readonly parentNode: Element | null;
  getAttribute(name: string): string | null;
  querySelector(selector: string): Element | null;
}

const PERMALINK = /^[#¶🔗]$/u;
const CODE = ['code', 'kbd', 'samp', 'tt'];
/** Tags that would make Turndown's parser drop what follows them, or take it for text. */
const UNPARSED = /^(html|head|body|frameset|noframes|noembed|plaintext|xmp|x-turndown)$/;
/** Stands in an empty line of code until the end, so that it is not taken for the gap between two blocks. */
const EMPTY_LINE = '\0';
/** The attribute that leads from Turndown's copy of an element back to the page's. */
const PLACE = 'data-heddle-place';

const block = (text: string) => `\n\n${text}\n\n`;
const unwrapped = (text: string) => text.trim().replace(/\n+/g, ' ');

/** Backticks that nothing in the text can close. */
const ticksFor = (text: string, least: number) =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));

/** Leaves out what a reader would not see, and numbers each table of data and its cells by their place in `marked`. */
function prune(nodes: readonly Node[], marked: SourceElement[], isCode = false): Node[] {
  return nodes.filter((node) => {
    if (!('attribs' in node)) return node.type === 'text';
    if (isUnread(node)) return false;
    const rows = node.name === 'table' ? dataRows(node) : [];
    delete node.attribs[PLACE];
    if (UNPARSED.test(node.name)) node.name = 'div';
    node.children = prune(node.children, marked, isCode || node.name === 'pre');
    for (const part of rows.length > 0 ? [node, ...rows.flatMap(cellsOf)] : [])
      part.attribs[PLACE] = String(marked.push(part) - 1);
    // A page may hold one example in two languages, and show either.
    const isNextExample = node.name === 'code' && node.prev && 'name' in node.prev && node.prev.name === 'code';
    if (isCode && (node.name === 'br' || isNextExample)) {
      node.name = 'code';
      node.children.unshift(textNode('\n', node));
    }
    return true;
  });
}

function fenced(_: string, pre: Element): string {
  const holders = [pre.querySelector('code'), pre, pre.parentNode, pre.parentNode?.parentNode];
  const classes = holders.map((holder) => holder?.getAttribute('class')).join(' ');
  const language = /\b(?:language|lang|highlight(?:-source)?)-([\w+#]+)/.exec(classes)?.[1] ?? '';
  const code = pre.textContent.replace(/^\s*\n/, '').trimEnd();
  const fence = ticksFor(code, 3);
  return block(code && `${fence}${language}\n${code.replace(/^$/gm, EMPTY_LINE)}\n${fence}`);
}

function codeSpan(text: string, code: Element): string {
  // Marks mean nothing inside a span of code.
  if (!text || text.includes('\n\n') || code.querySelector(`a,img,b,strong,em,i,${CODE}`)) return text;
  const [ticks, pad] = [ticksFor(text, 1), text.includes('`') ? ' ' : ''];
  return ticks + pad + text + pad + ticks;
}

function tableOf(rows: readonly (readonly string[])[], hasHeader: boolean): string {
  const filled = rows.filter((cells) => cells.some(Boolean));
  const width = filled.reduce((most, cells) => Math.max(most, cells.length), 0);
  if (width < 2) return filled.join('\n\n');
  const line = (cells: readonly string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  const header = hasHeader ? (filled.shift() ?? []) : [];
  const names = Array.from({ length: width }, (_, column) => header[column] ?? '');
  return [names, names.map(() => '---'), ...filled].map(line).join('\n');
}

function converterFor(base: URL, marked: readonly SourceElement[]): Turndown {
  const turndown = new Turndown({ emDelimiter: '*', br: '', hr: '' });
  // A model reads the text as it stands, and would copy the backslashes of `snake\_case`.
  turndown.escape = (text) => text.replaceAll('\u00a0', ' ');
  const rule = (tags: string[], replacement: (content: string, element: Element) => string) =>
    turndown.addRule(tags.join(), { filter: tags, replacement });

  /** A link within the page leads to nothing new, and one that runs a script leads nowhere. */
  function linked(text: string, reference: string | null): string | undefined {
    const url = URL.parse(reference ?? '', base.href);
    if (!url || !/^(https?|mailto):$/.test(url.protocol) || url.href.split('#')[0] === base.href.split('#')[0]) return;
    return `[${text}](${url.href.replaceAll('(', '%28').replaceAll(')', '%29')})`;
  }
  // Of a link around several blocks, the first is linked.
  rule(['a'], (content, link) =>
    content.replace(/^(\s*(?:#+ )?)(.+(?:\n.+)*)/, (whole, start: string, text: string) => {
      if (PERMALINK.test(text)) return '';
      return text.startsWith('```') ? whole : start + (linked(unwrapped(text), link.getAttribute('href')) ?? text);
    }),
  );
  rule(['img'], (_, image) => {
    const alt = (image.getAttribute('alt') ?? '').replace(/[\s[\]]+/g, ' ').trim();
    const link = alt && linked(alt, image.getAttribute('src'));
    return link ? `!${link}` : alt;
  });
  rule(['h1', 'h2', 'h3', 'h4', 'h5', 'h6'], (content, { nodeName }) =>
    block(content.trim() && `${'#'.repeat(Number(nodeName[1]))} ${unwrapped(content)}`),
  );
  // Turndown takes these for inline elements, and would join a summary to the words after it.
  rule(['details', 'summary'], (content) => block(content.trim()));
  rule(CODE, codeSpan);
  rule(['pre'], fenced);

  // Turndown's own lists are loose, padded, and numbered without regard to an item's `value`.
  rule(['li'], (content, item) => {
    const marker = `${item.getAttribute('data-marker') ?? '-'} `;
    return content.trim() && `\n${marker}${content.trim().replace(/\n+/g, `\n${' '.repeat(marker.length)}`)}\n`;
  });

  // A table of data is written from its cells, after its caption. The cells of one that lays out a page are blocks.
  const original = (element: Element) => marked[Number(element.getAttribute(PLACE) ?? -1)];
  const texts = new Map<SourceElement | undefined, string>();
  const captions = new Map<Element | null, string>();
  rule(['td', 'th', 'caption'], (content, cell) => {
    if (cell.nodeName === 'CAPTION') captions.set(cell.parentNode, unwrapped(content));
    // Each row of a table inside the cell is in brackets.
    else texts.set(original(cell), content.replace(/^\|(?: (?:---)? ?\|)+$/gm, '').replace(/^\| (.*) \|$/gm, '[$1]'));
    return block(content);
  });
  rule(['table'], (content, table) => {
    const source = original(table);
    if (!source) return block(content);
    const rows = dataRows(source);
    const cells = unmerge(gridOf(rows, (cell) => texts.get(cell)?.trim() ?? ''));
    // Titles that stand above the column names go above the table.
    const titles = cells
      .splice(
        0,
        Math.max(
          0,
          cells.findIndex(({ isHeader }) => isHeader),
        ),
      )
      .map((row) => row.cells.join(' ').trim());
    const grid = tableOf(
      cells.map((row) => row.cells),
      !isLabelled(rows),
    );
    return block([captions.get(table), ...titles, grid].filter(Boolean).join('\n\n'));
  });
  return turndown;
}

/** A page's main content as one block of Markdown, with links made absolute against its `address`. */
export function markdownOfPage(source: string, address: string): Document {
  const { nodes, main, title } = contentOf(source);
  const marked: SourceElement[] = [];
  const base = DomUtils.findOne((it) => it.name === 'base' && 'href' in it.attribs, nodes)?.attribs.href;
  const turndown = converterFor(URL.parse(base ?? '', address) ?? new URL(address), marked);
  const convert = (roots: readonly Node[]) =>
    turndown
      .turndown(DomUtils.getOuterHTML(prune(roots, marked), { encodeEntities: 'utf8' }))
      .replaceAll(EMPTY_LINE, '')
      .trim();
  const text = (main && convert([main])) || convert(nodes);
  return { ...(title && { title }), blocks: text ? [{ text }] : [] };
}
