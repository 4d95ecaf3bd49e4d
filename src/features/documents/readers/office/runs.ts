import type { Xml } from '../parts/xml.ts';

const CHARACTERS: Readonly<Record<string, string>> = { tab: '\t', br: '\n', cr: '\n', noBreakHyphen: '-' };
// Changes that accepting would remove, pronunciation guides, tab stops, and text boxes, which are read on their own.
const UNREAD = new Set(['del', 'moveFrom', 'Fallback', 'rPh', 'rt', 'pPr', 'txbxContent']);

/** The text of a paragraph or a rich string. The three Office formats name these elements alike. */
export function runText({ name, text, children, attributes }: Xml): string {
  if (name === 't') return text;
  if (name === 'footnoteReference') return `[^${attributes.id}]`;
  if (name === 'endnoteReference') return `[^e${attributes.id}]`;
  return UNREAD.has(name) ? '' : (CHARACTERS[name] ?? children.map(runText).join(''));
}
