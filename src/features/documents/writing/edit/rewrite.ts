// Turns changes to a part's text into changes to its XML.
import { escapeUTF8 } from 'entities/escape';
import { HeddleError } from 'heddle/pack';
import { BETWEEN_NOTES, forXml } from '../word/text.ts';
import type { Change } from './match.ts';
import { isShifted, type Piece, styleOf } from './paragraphs.ts';
import { around, childOf, type Element, type Splice, within } from './word-file.ts';

/** What a paragraph may hold that must outlive its words. */
const KEPT = /<w:(?:sectPr|drawing|pict|object|bookmark|comment|fldChar|footnoteRef\/|endnoteRef\/|del )/;
const SHIFTED = /^[⁰¹²³⁴-₎]+$/;

export const refusal = (what: string) =>
  new HeddleError(
    'invalid_input',
    `The change ${what}, so nothing was changed. Change the text on each side of it separately.`,
  );

export const textElement = (text: string): string =>
  text &&
  `<w:t xml:space="preserve">${escapeUTF8(forXml(text)).replaceAll('\t', '</w:t><w:tab/><w:t xml:space="preserve">')}</w:t>`;

/** What the schema puts before a run's `w:strike`. */
const BEFORE_STRIKE = /^<w:rPr>(?:\s*<w:(?:rStyle|rFonts|b|bCs|i|iCs|caps|smallCaps)\b[^>]*\/>)*/;

function withStrike(format: string, isStruck: boolean | undefined): string {
  if (isStruck === undefined) return format;
  const rest = format.startsWith('<w:rPr>') ? format.replace(/<w:d?strike\b[^>]*\/>/g, '') : '<w:rPr></w:rPr>';
  return rest.replace(BEFORE_STRIKE, `$&<w:strike w:val="${Number(isStruck)}"/>`);
}

interface Placed extends Piece {
  readonly start: number;
  readonly end: number;
}

/** `noteFor` gives the run that refers to a new footnote. */
export function rewrite(
  xml: string,
  pieces: readonly Piece[],
  changes: readonly Change[],
  noteFor: (label: string) => string,
): Splice[] {
  let offset = 0;
  const placed = pieces.map((piece): Placed => {
    offset += piece.text.length;
    return { ...piece, start: offset - piece.text.length, end: offset };
  });
  const source = (element: Element | undefined) => (element ? xml.slice(element.start, element.end) : '');
  const formatOf = (piece: Piece | undefined) => source(childOf(piece?.element?.parent, 'w:rPr'));
  const isText = ({ element }: Piece) => element?.name === 'w:t';
  const isPlain = (piece: Piece) => isText(piece) && !isShifted(piece);

  function paragraphBreak({ paragraph, element }: Piece): string {
    if (element?.parent?.parent !== paragraph || around(paragraph, 'w:tc') || childOf(paragraph, 'w:pPr', 'w:sectPr'))
      throw refusal(
        "starts a paragraph or a row inside a table, a link, a tracked change or a section's last paragraph",
      );
    return `</w:p><w:p>${/^(heading|title)/i.test(styleOf(paragraph)) ? '' : source(childOf(paragraph, 'w:pPr'))}`;
  }

  /** What goes inside the host's run. Whatever is not like the host ends that run, and starts it again after. */
  function insertion({ text, isStruck }: Change, host: Placed): string {
    if (isText(host) && !isPlain(host) && SHIFTED.test(text)) return textElement(text.normalize('NFKC'));
    if (isPlain(host) && isStruck === undefined && !/\n|\[\^/.test(text)) return textElement(text);
    const like = placed.findLast((it) => it.paragraph === host.paragraph && it.start <= host.start && isPlain(it));
    const runs = text
      .replaceAll('][^', `]${BETWEEN_NOTES}[^`)
      .split(/(\s*\n\s*|\[\^[^\]\s]+\])/)
      .map((part, i) => {
        if (i % 2 === 0) return part && `<w:r>${withStrike(formatOf(like), isStruck)}${textElement(part)}</w:r>`;
        return part.includes('\n') ? paragraphBreak(host) : noteFor(part.slice(2, -1));
      });
    return `</w:r>${runs.join('')}<w:r>${formatOf(host)}`;
  }

  const edits = new Map<Placed, { from: number; to: number; xml: string }[]>();
  const breaks: Placed[] = [];
  for (const change of changes) {
    const { start, end, text } = change;
    const cut = placed.filter((piece) => Math.max(piece.start, start) < Math.min(piece.end, end));
    const fixed = cut.find((piece) => piece.fixed)?.fixed;
    if (fixed) throw refusal(`crosses ${fixed}`);
    breaks.push(...cut.filter(({ element }) => !element));
    const beside = placed.filter((piece) => piece.start <= start && start <= piece.end);
    const host = [...cut, ...beside].find((piece) => piece.element && !piece.fixed);
    if (text && !host) throw refusal(`is in ${beside.find((it) => it.element)?.fixed ?? 'an empty paragraph or cell'}`);
    if (text.includes('|') && around(host?.paragraph, 'w:tc')) throw refusal('adds a cell or a row to a table');
    for (const piece of new Set([...cut, ...(host ? [host] : [])])) {
      if (!piece.element) continue;
      const inside = (at: number) => Math.max(0, Math.min(piece.text.length, at - piece.start));
      const edit = { from: inside(start), to: inside(end), xml: piece === host && text ? insertion(change, host) : '' };
      edits.set(piece, [...(edits.get(piece) ?? []), edit]);
    }
  }

  const content = (piece: Placed) => {
    const kept = (from: number, to?: number) => {
      const text = piece.text.slice(from, to);
      return isText(piece) ? textElement(text) : text && source(piece.element);
    };
    const own = edits.get(piece) ?? [];
    const parts = own.map((edit, i) => kept(own[i - 1]?.to ?? 0, edit.from) + edit.xml);
    return (parts.join('') + kept(own.at(-1)?.to ?? 0)).replaceAll('</w:t><w:t xml:space="preserve">', '');
  };
  const isEmptied = (paragraph: Element) =>
    placed.every((piece) => piece.paragraph !== paragraph || !piece.element || content(piece) === '');
  const emptied = [...new Set([...edits.keys()].map(({ paragraph }) => paragraph))].filter(isEmptied);
  for (const piece of breaks) {
    const next = placed[placed.indexOf(piece) + 1]?.paragraph;
    if (!isEmptied(piece.paragraph) && next && !isEmptied(next)) throw refusal('joins two paragraphs');
  }
  // Word needs a paragraph in every cell, note and body.
  const removed = emptied.filter(
    (paragraph) =>
      !KEPT.test(source(paragraph)) &&
      within(paragraph.parent, 'w:p').some((it) => it.start > paragraph.start && !emptied.includes(it)),
  );
  return [
    ...removed.map(({ start, end }) => ({ start, end, xml: '' })),
    ...[...edits.keys()].flatMap((piece) =>
      piece.element && !removed.includes(piece.paragraph)
        ? { start: piece.element.start, end: piece.element.end, xml: content(piece) }
        : [],
    ),
  ];
}
