// A page from the web, as Markdown. Its main content is chosen as for indexing, by what the page itself declares:
// extractors that guess it, such as Readability, drop much of an index or a list of links.
import type { Document } from 'heddle/pack';
import { DomUtils } from 'htmlparser2';
import Turndown from 'turndown';
import { dataRows, gridOf, isLabelled, isUnread, type Node, parsePage } from './html.ts';

/** The part of an element of Turndown's DOM that the rules use. */
interface Element {
  readonly nodeName: string;
  readonly textContent: string;
  readonly parentNode: Element | null;
  getAttribute(name: string): string | null;
  querySelector(selector: string): Element | null;
  querySelectorAll(selector: string): ArrayLike<Element>;
}

const PERMALINK = /^[#¶🔗]$/u;
const CODE = ['code', 'kbd', 'samp', 'tt'];
/** Tags that would make Turndown's parser drop what follows them, or take it for text. */
const UNPARSED = /^(html|head|body|frameset|noframes|noembed|plaintext|xmp|x-turndown)$/;
/** Stands in an empty line of code until the end, so that it is not taken for the gap between two blocks. */
const EMPTY_LINE = '\0';

const block = (text: string) => `\n\n${text}\n\n`;
const unwrapped = (text: string) => text.trim().replace(/\n+/g, ' ');

/** Backticks that nothing in the text can close. */
const ticksFor = (text: string, least: number) =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));

/** Leaves out what a reader would not see, and marks each table of data with its kind. */
function prune(nodes: readonly Node[], isCode = false): Node[] {
  return nodes.filter((node) => {
    if (!('attribs' in node)) return node.type === 'text';
    if (isUnread(node)) return false;
    const rows = node.name === 'table' ? dataRows(node) : [];
    if (rows.length > 0) node.attribs['data-table'] = isLabelled(rows) ? 'labelled' : 'headed';
    if (UNPARSED.test(node.name)) node.name = 'div';
    node.children = prune(node.children, isCode || node.name === 'pre');
    // A page may hold one example in two languages, and show either.
    const isNextExample = node.name === 'code' && node.prev && 'name' in node.prev && node.prev.name === 'code';
    if (isCode && (node.name === 'br' || isNextExample)) {
      node.name = 'code';
      node.children.unshift(...parsePage('\n').nodes);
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
  if (!text || text.includes('\n\n') || code.querySelector(`a,img,b,strong,em,i,del,s,${CODE}`)) return text;
  const [ticks, pad] = [ticksFor(text, 1), text.includes('`') ? ' ' : ''];
  return ticks + pad + text + pad + ticks;
}

function tableOf(rows: readonly string[][], hasHeader: boolean): string {
  const filled = rows.filter((cells) => cells.some(Boolean));
  const width = filled.reduce((most, cells) => Math.max(most, cells.length), 0);
  if (width < 2) return filled.join('\n\n');
  const line = (cells: readonly string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  const header = hasHeader ? (filled.shift() ?? []) : [];
  const names = Array.from({ length: width }, (_, column) => header[column] ?? '');
  return [names, names.map(() => '---'), ...filled].map(line).join('\n');
}

function converterFor(base: URL): Turndown {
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
  rule(['del', 's'], (content) => content.trim() && `~~${content}~~`);
  rule(CODE, codeSpan);
  rule(['pre'], fenced);

  // Turndown's own lists are loose, padded, and numbered without regard to an item's `value`.
  const nextNumbers = new Map<Element, number>();
  rule(['li'], (content, item) => {
    const list = item.parentNode;
    let marker = '- ';
    if (list?.nodeName === 'OL') {
      const number =
        Number(item.getAttribute('value')) || nextNumbers.get(list) || Number(list.getAttribute('start')) || 1;
      nextNumbers.set(list, number + 1);
      marker = `${number}. `;
    }
    return content.trim() && `\n${marker}${content.trim().replace(/\n+/g, `\n${' '.repeat(marker.length)}`)}\n`;
  });

  // A table of data is written from its cells, after its caption. The cells of one that lays out a page are blocks.
  const texts = new Map<Element, string>();
  rule(['td', 'th', 'caption'], (content, cell) => {
    texts.set(cell, unwrapped(content));
    return block(content);
  });
  rule(['table'], (content, table) => {
    const kind = table.getAttribute('data-table');
    if (!kind) return block(content);
    const all = (within: Element, selector: string) => Array.from(within.querySelectorAll(selector));
    const rows = all(table, 'tr').map((row) =>
      all(row, 'td,th').map((cell) => ({
        text: texts.get(cell) ?? '',
        rowspan: cell.getAttribute('rowspan'),
        colspan: cell.getAttribute('colspan'),
      })),
    );
    const captions = all(table, 'caption').map((caption) => texts.get(caption));
    return block([...captions, tableOf(gridOf(rows), kind === 'headed')].filter(Boolean).join('\n\n'));
  });
  return turndown;
}

/** A page's main content as one block of Markdown, with links made absolute against its `address`. */
export function markdownOfPage(source: string, address: string): Document {
  const { nodes, main, title } = parsePage(source);
  const base = DomUtils.findOne((it) => it.name === 'base' && 'href' in it.attribs, nodes)?.attribs.href;
  const turndown = converterFor(URL.parse(base ?? '', address) ?? new URL(address));
  const convert = (roots: readonly Node[]) =>
    turndown
      .turndown(DomUtils.getOuterHTML(prune(roots), { encodeEntities: 'utf8' }))
      .replaceAll(EMPTY_LINE, '')
      .trim();
  const text = (main && convert([main])) || convert(nodes);
  return { ...(title && { title }), blocks: text ? [{ text }] : [] };
}
