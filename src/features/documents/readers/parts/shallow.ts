import type { DomUtils, parseDocument } from 'htmlparser2';

type Node = ReturnType<typeof parseDocument>['children'][number];
type Element = ReturnType<typeof DomUtils.findAll>[number];

const MAX_DEPTH = 200;

/** The text under some nodes in order, with each element left empty on both sides of what it held, as a boundary. */
function flattened(nodes: readonly Node[], isUnread: (element: Element) => boolean): Node[] {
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
export function makeShallow(nodes: readonly Node[], isUnread: (element: Element) => boolean, depth = 1): void {
  for (const node of nodes) {
    if (!('attribs' in node)) continue;
    if (depth < MAX_DEPTH) makeShallow(node.children, isUnread, depth + 1);
    else node.children = flattened(node.children, isUnread);
  }
}
