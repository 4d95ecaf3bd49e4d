// Writes into a page's own text what a browser would show by other means, for both of the forms that it is read in.
import { DomUtils } from 'htmlparser2';
import { subscript, superscript } from '../../../../../lib/superscripts.ts';
import { fromMathml } from '../equations.ts';
import { numeral } from '../numerals.ts';
import { struck } from '../spans.ts';
import { inFont } from '../symbol-fonts.ts';
import type { Xml } from '../xml.ts';
import type { Style } from './css.ts';
import { BLOCKS, type Element, isElement, isUnread, type Node, named, type Text, textNode } from './page.ts';

const LIST_FORMATS = new Map(
  Object.entries({
    a: 'lowerAlpha',
    A: 'upperAlpha',
    i: 'lowerRoman',
    I: 'upperRoman',
    'lower-alpha': 'lowerAlpha',
    'lower-latin': 'lowerAlpha',
    'upper-alpha': 'upperAlpha',
    'upper-latin': 'upperAlpha',
    'lower-roman': 'lowerRoman',
    'upper-roman': 'upperRoman',
    'decimal-leading-zero': 'decimalZero',
    decimal: 'decimal',
    1: 'decimal',
    none: 'bullet',
    disc: 'bullet',
    circle: 'bullet',
    square: 'bullet',
  }),
);
/** The tags that ARIA's roles stand for. */
const TABLE_ROLES = new Map(
  Object.entries({
    table: 'table',
    grid: 'table',
    rowgroup: 'tbody',
    row: 'tr',
    cell: 'td',
    gridcell: 'td',
    columnheader: 'th',
    rowheader: 'th',
  }),
);
/** Text that is moved off the line and is longer than this is being laid out. */
const MAX_SCRIPT_LENGTH = 12;

const isCell = (node: Node) => isElement(node) && /^t[dh]$/.test(node.name);
const textsIn = (nodes: readonly Node[]): Text[] =>
  nodes.flatMap((node) =>
    node.type === 'text' ? node : isElement(node) && !isUnread(node) ? textsIn(node.children) : [],
  );

const toXml = ({ name, attribs, children }: Element): Xml => ({
  name: name.slice(name.indexOf(':') + 1),
  attributes: attribs,
  children: children.filter(isElement).map(toXml),
  text: children.map((node) => (node.type === 'text' ? node.data : '')).join(''),
});

function isHidden({ name, attribs, children }: Element, { display, visibility }: Style): boolean {
  // Pages draw an equation from pieces or as a picture, and hide its MathML, which is the form that can be read.
  if (/\b(?:katex-html|mwe-math-fallback-image)/.test(attribs.class ?? '')) return true;
  if (/\bmwe-math-mathml/.test(attribs.class ?? '')) return false;
  // A script shows these: the page once it has loaded, and a tab at a click.
  if (/^(?:html|body|main)$/.test(name) || attribs.role === 'tabpanel') return false;
  if (display !== 'none' && visibility !== 'hidden' && visibility !== 'collapse') return false;
  return /none|hidden/i.test(attribs.style ?? '') || !DomUtils.existsOne(named(/^(?:main|article|h1)$/), children);
}

function riseOf(element: Element, style: Style): number {
  if (element.name === 'sup' || element.name === 'sub') return element.name === 'sup' ? 1 : -1;
  if (BLOCKS.has(element.name)) return 0;
  const align = style['vertical-align'] ?? '';
  if (align === 'super' || align === 'sub') return align === 'super' ? 1 : -1;
  const length = (value = '') => {
    const number = Number.parseFloat(value);
    return Math.abs(number) >= (value.endsWith('%') ? 15 : /e[mx]$/.test(value) ? 0.15 : 3) ? Math.sign(number) : 0;
  };
  const moved = style.position === 'relative' ? length(style.bottom) || -length(style.top) : 0;
  const isSmallAtTop =
    align.endsWith('top') && /^(?:\d\d%|0?\.\d+em|(?:x+-)?small(?:er)?)$/.test(style['font-size'] ?? '');
  const rise = length(align) || moved || Number(isSmallAtTop);
  return rise && DomUtils.textContent(element).trim().length <= MAX_SCRIPT_LENGTH ? rise : 0;
}

function shift(element: Element, rise: number): void {
  const texts = textsIn(element.children).filter(({ data }) => data);
  const whole = texts.map(({ data }) => data).join('');
  // A reference such as [12] is set apart by its brackets.
  if (/^\s*\[.*\]\s*$/s.test(whole)) return;
  for (const [at, text] of texts.entries()) text.data = at > 0 ? '' : (rise > 0 ? superscript : subscript)(whole);
}

function strike(element: Element): void {
  const texts = textsIn(element.children).filter(({ data }) => data.trim());
  for (const text of texts) text.data = text.data.replaceAll('~~', '');
  const [first, last] = [texts[0], texts.at(-1)];
  if (DomUtils.existsOne(({ name }) => BLOCKS.has(name) || name === 'br', element.children)) {
    for (const text of texts) text.data = struck(text.data.replace(/\s+/g, ' '));
  } else if (first && last) {
    first.data = first.data.replace(/\S/, '~~$&');
    last.data = `${last.data.trimEnd()}~~${last.data.slice(last.data.trimEnd().length)}`;
  }
}

function numberItems(list: Element, styleOf: (element: Element) => Style): void {
  const itemsIn = ({ children }: Element): Element[] =>
    children
      .filter(isElement)
      .flatMap((it) => (it.name === 'li' ? it : /^(?:[ou]l|menu)$/.test(it.name) ? [] : itemsIn(it)));
  const items = itemsIn(list).filter((item) => !isUnread(item));
  const formatOf = (element: Element) =>
    [...(styleOf(element)['list-style']?.split(/\s+/) ?? []), element.attribs.type ?? '']
      .map((name) => LIST_FORMATS.get(name))
      .find(Boolean);
  const given = (value = '') => (/^\s*-?\d/.test(value) ? Number.parseInt(value, 10) : undefined);
  const step = 'reversed' in list.attribs ? -1 : 1;
  const usual = formatOf(list) ?? (list.name === 'ol' ? 'decimal' : 'bullet');
  let number = given(list.attribs.start) ?? (step < 0 ? items.length : 1);
  for (const item of items) {
    number = given(item.attribs.value) ?? number;
    const format = formatOf(item) ?? usual;
    item.attribs['data-marker'] = format === 'bullet' ? '-' : `${numeral(number, format)}.`;
    number += step;
  }
}

/** What stands for an element whose content is no text of its own. */
function replacementFor(element: Element): string | undefined {
  const { name, attribs } = element;
  if (/(?:^|:)math$/.test(name)) return fromMathml(toXml(element));
  if (name !== 'input') return undefined;
  const type = attribs.type?.toLowerCase() ?? 'text';
  if (type === 'checkbox' || type === 'radio') return 'checked' in attribs ? '☒ ' : '☐ ';
  return /^(?:text|number|date|email|tel|url)$/.test(type) && attribs.value ? ` ${attribs.value} ` : undefined;
}

/** Cells with no row around them get one, as in a browser. */
function addRows(parent: Element): void {
  let row: Element | undefined;
  parent.children = parent.children.flatMap((node) => {
    if (!isElement(node)) return node;
    const isFirst = !row;
    row = isCell(node) ? (row ?? Object.assign(node.cloneNode(), { name: 'tr', attribs: {}, parent })) : undefined;
    row?.children.push(node);
    return row ? (isFirst ? row : []) : node;
  });
}

export function applyAppearance(nodes: readonly Node[], styleOf: (element: Element) => Style): void {
  let lastCharacter = '';
  /** Whether the edge of a box, which shows as a gap, lies between the last text and the next. */
  let isApart = false;

  function visit(node: Node, around: { isInTable: boolean; isRow?: boolean; font?: string }): void {
    if (node.type === 'text' && node.data) {
      node.data = inFont(node.data.replaceAll('\u00ad', '').replaceAll('\u2011', '-'), around.font);
      if (isApart && /\d/.test(lastCharacter) && /^\d/.test(node.data)) node.data = ` ${node.data}`;
      [lastCharacter, isApart] = [node.data.at(-1) ?? '', false];
    }
    if (!isElement(node)) return;
    const style = styleOf(node);
    // An invisible cell still takes up its column.
    if (isCell(node) && style.visibility === 'hidden' && style.display !== 'none') node.children = [];
    else if (isHidden(node, style)) node.attribs.hidden = '';
    const [cover] = node.name === 'svg' ? node.children.filter(isElement) : [];
    if (cover?.name === 'image')
      Object.assign(node, {
        name: 'img',
        attribs: { src: cover.attribs['xlink:href'] ?? cover.attribs.href ?? '' },
        children: [],
      });
    if (isUnread(node)) return;

    const role = TABLE_ROLES.get(node.attribs.role ?? '');
    if (role && /^(?:div|span)$/.test(node.name) && (around.isInTable || role === 'table')) node.name = role;
    if (!around.isInTable && /^t(?:[dhr]|head|body|foot)$/.test(node.name)) {
      // Browsers drop these tags, and run the cells together.
      const before = DomUtils.prevElementSibling(node);
      if (isCell(node) && before && 'data-cell' in before.attribs) node.children.unshift(textNode(' | ', node));
      if (isCell(node)) node.attribs['data-cell'] = '';
      node.name = isCell(node) ? 'span' : 'div';
    }
    if (/^t(?:able|head|body|foot)$/.test(node.name)) addRows(node);
    const replacement = replacementFor(node);
    if (replacement !== undefined) {
      node.name = node.attribs.display === 'block' ? 'div' : 'span';
      node.children = [textNode(replacement, node)];
    }

    const rise = riseOf(node, style);
    const isBox =
      !rise &&
      (replacement !== undefined ||
        node.name === 'img' ||
        around.isRow ||
        /block|flex|grid|table/.test(style.display ?? ''));
    const font = (style['font-family'] ?? node.attribs.face)?.split(',')[0]?.replace(/["']/g, '') ?? around.font;
    const inside = {
      isInTable: around.isInTable || node.name === 'table',
      isRow: /flex|grid/.test(style.display ?? ''),
      font,
    };
    isApart ||= !!isBox;
    for (const child of node.children) visit(child, inside);
    isApart ||= !!isBox;
    if (rise) shift(node, rise);
    if (/^(?:s|del|strike)$/.test(node.name) || style['text-decoration']?.includes('line-through')) strike(node);
    if (/^[ou]l$/.test(node.name)) numberItems(node, styleOf);
  }

  for (const node of nodes) visit(node, { isInTable: false });
}
