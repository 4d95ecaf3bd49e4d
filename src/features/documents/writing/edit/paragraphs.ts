// The text of a Word part, in pieces that each know their place in its XML.
import { fromOmml } from '../../readers/parsing/equations.ts';
import { MIN_RAISE } from '../../readers/parsing/word/styles.ts';
import { parseXml } from '../../readers/parsing/xml.ts';
import { withoutMarkup } from './markup.ts';
import { around, childOf, type Element, parseElements, within } from './word-file.ts';

/** Stands for any footnote's mark, whatever its number. */
export const NOTE = '\uE000';

export interface Piece {
  readonly text: string;
  /** Missing between paragraphs and cells. */
  readonly element?: Element;
  readonly paragraph: Element;
  /** What it is, if it cannot be changed. */
  readonly fixed?: string;
}

export interface Paragraph {
  readonly element: Element;
  readonly pieces: readonly Piece[];
}

const UNSEEN = new Set(['w:pPr', 'w:rPr', 'w:del', 'w:moveFrom', 'w:rt', 'w:drawing', 'w:pict', 'mc:AlternateContent']);
const CHARACTERS: Readonly<Record<string, string>> = {
  'w:tab': '\t',
  'w:br': '\n',
  'w:cr': '\n',
  'w:noBreakHyphen': '-',
  'w:footnoteReference': NOTE,
  'w:endnoteReference': NOTE,
};
const FIELD = 'a field that Word fills in, such as a cross-reference or the table of contents';

function isHidden(run: Element): boolean {
  const vanish = childOf(run, 'w:rPr', 'w:vanish');
  return vanish !== undefined && !/^(0|false|off)$/.test(vanish.attributes['w:val'] ?? '');
}

/** Whether its run is raised or lowered. */
export function isShifted({ element }: Piece): boolean {
  const property = (name: string) => childOf(element?.parent, 'w:rPr', name)?.attributes['w:val'] ?? '';
  return /script$/.test(property('w:vertAlign')) || Math.abs(Number(property('w:position'))) >= MIN_RAISE;
}

/** In the order of reading. A text box's paragraphs follow the one that holds it. */
export function paragraphsOf(xml: string): Paragraph[] {
  /** The instructions of the fields that are open, which may span paragraphs. */
  const fields: string[] = [];

  function piecesOf(element: Element, paragraph: Element): Piece[] {
    const { name, attributes, text, children } = element;
    if (UNSEEN.has(name) || (name === 'w:r' && isHidden(element))) return [];
    if (attributes['w:fldCharType'] === 'begin') fields.push('');
    if (attributes['w:fldCharType'] === 'end') fields.pop();
    if (name === 'w:instrText' && fields.length > 0) fields.push(fields.pop() + text);
    if (name === 'w:sym') return [{ text: '\uFFFC', element, paragraph, fixed: 'a symbol' }];
    if (name.startsWith('m:oMath')) {
      const equation = parseXml(xml.slice(element.start, element.end)).children.map((it) => fromOmml(it));
      return [{ text: withoutMarkup(equation.join('')), element, paragraph, fixed: 'an equation' }];
    }
    const own = name === 'w:t' ? text : CHARACTERS[name];
    if (own === undefined) return children.flatMap((child) => piecesOf(child, paragraph));
    const isComputed =
      fields.some((field) => !/^\s*(HYPERLINK|FORMTEXT)/.test(field)) || around(element, 'w:fldSimple');
    const isBound = childOf(around(element, 'w:sdt'), 'w:sdtPr', 'w:dataBinding');
    const fixed = isComputed || isBound ? FIELD : attributes['w:type'] === 'page' ? 'a page break' : undefined;
    return [{ text: own, element, paragraph, fixed }];
  }

  const read = (parent: Element): Paragraph[] =>
    within(parent, 'w:p').flatMap((element) => [{ element, pieces: piecesOf(element, element) }, ...read(element)]);
  return read(parseElements(xml));
}

export const textOf = ({ pieces }: Paragraph): string => pieces.map(({ text }) => text).join('');

export const styleOf = (paragraph: Element): string =>
  childOf(paragraph, 'w:pPr', 'w:pStyle')?.attributes['w:val'] ?? '';

/** All of the pieces, with what `read_file` shows between paragraphs and between cells. */
export const joined = (paragraphs: readonly Paragraph[]): Piece[] =>
  paragraphs.flatMap(({ element: paragraph, pieces }, i) => {
    const [cell, nextCell] = [paragraph, paragraphs[i + 1]?.element].map((element) => around(element, 'w:tc'));
    if (cell === nextCell) return [...pieces, { text: '\n', paragraph }];
    const isSameRow = around(cell, 'w:tr') === around(nextCell, 'w:tr');
    return [...pieces, { text: isSameRow ? ' | ' : '\n', paragraph, fixed: "the edge of a table's cell" }];
  });
