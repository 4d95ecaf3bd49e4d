// A page's tree, and which parts of it are read.
import { type DomUtils, parseDocument } from 'htmlparser2';

export type Node = ReturnType<typeof parseDocument>['children'][number];
export type Element = ReturnType<typeof DomUtils.findAll>[number];
export type Text = Extract<Node, { type: 'text' }>;

const words = (list: string) => new Set(list.split(/\s+/));
const UNREAD = words(
  'title script style template noscript svg canvas iframe nav select button dialog rp rt annotation',
);
const UNREAD_ROLES = words('navigation banner contentinfo search menu menubar');
export const BLOCKS =
  words(`address article aside blockquote caption center dd details div dl dt fieldset figcaption figure
  footer form h1 h2 h3 h4 h5 h6 header hr li main ol p pre section summary table td th tr ul`);
const MAX_DEPTH = 200;

export const isElement = (node: Node): node is Element => 'attribs' in node;
export const named = (pattern: RegExp) => (element: Element) => pattern.test(element.name);

/** A node of text, on the lines of an element. */
export function textNode(data: string, { startIndex, endIndex }: Element): Node {
  return Object.assign(parseDocument(' ').children[0] as Text, { data, startIndex, endIndex });
}

export function isUnread({ name, attribs, parent }: Element): boolean {
  const isPageFooter = name === 'footer' && parent && isElement(parent) && parent.name === 'body';
  const isHidden = 'hidden' in attribs && attribs.hidden !== 'until-found';
  // A cell that is left out would move those after it to other columns.
  const isWidget =
    !/^t[dh]$/.test(name) &&
    /\b(headerlink|noprint|navbar|mw-editsection|mw-portlet|catlinks)\b/.test(attribs.class ?? '');
  return UNREAD.has(name) || UNREAD_ROLES.has(attribs.role ?? '') || isPageFooter || isHidden || isWidget;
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

export function parsePage(source: string): Node[] {
  const nodes = parseDocument(source, {
    withStartIndices: true,
    withEndIndices: true,
    recognizeSelfClosing: true,
  }).children;
  makeShallow(nodes);
  return nodes;
}
