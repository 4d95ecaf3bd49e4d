import { DomUtils } from 'htmlparser2';
import { applyAppearance } from './appearance.ts';
import { styleReader } from './css.ts';
import { type Element, isUnread, type Node, named, parsePage } from './page.ts';

/**
 * A page's nodes as they are shown, its title, and the element that it declares to be its main content. `linked` gives
 * the style sheet at an address, where there is one to be had.
 */
export function contentOf(
  source: string,
  linked?: (address: string) => string | undefined,
): { nodes: Node[]; main: Element | null; title: string } {
  const nodes = parsePage(source);
  const isInNoscript = ({ parent }: Element) => !!parent && 'name' in parent && parent.name === 'noscript';
  const sheets = DomUtils.findAll(named(/^(style|link)$/), nodes)
    .filter((it) => !isInNoscript(it) && /^$|screen|all/i.test(it.attribs.media ?? ''))
    .map((it) =>
      it.attribs.rel?.toLowerCase() === 'stylesheet'
        ? (linked?.(it.attribs.href ?? '') ?? '')
        : DomUtils.textContent(it),
    );
  applyAppearance(nodes, styleReader(sheets));
  const main = DomUtils.findOne((it) => (it.name === 'main' || it.attribs.role === 'main') && !isUnread(it), nodes);
  const title = DomUtils.textContent(DomUtils.findOne(named(/^title$/), nodes) ?? [])
    .replace(/\s+/g, ' ')
    .trim();
  return { nodes, main, title };
}
