// Writes what was filled into a form among the page's words, where it stays with its printed label.
import { quantile } from '../../../../lib/statistics.ts';
import type { Field } from './annotations.ts';
import { type Box, heightOf, overlapOf, widthOf } from './geometry.ts';
import { type Span, toRows } from './layout.ts';
import { type Word, wordAt } from './words.ts';

const isLevel = (span: Span, { top, bottom }: Box) =>
  span.y > top && span.y - span.size * 0.5 < Math.min(bottom, top + span.size * 2.5);

/** A word that reads on from a span, and takes no room. */
const after = (span: Span, turn: number, text: string): Word => {
  const box = { left: span.right, right: span.right, top: span.y - span.size * 0.75, bottom: span.y };
  return wordAt(box, span.size, turn, text);
};

export function withFields(words: readonly Word[], fields: readonly Field[], turn: number): readonly Word[] {
  if (fields.length === 0) return words;
  const spans = toRows(words.filter((word) => word.turn === turn)).flat();
  const usualSize =
    quantile(
      spans.map(({ size }) => size),
      0.5,
    ) || 10;

  function place(field: Field): Word {
    const { box, name, value, isCheckBox } = field;
    const level = spans.filter((span) => isLevel(span, box)).sort((a, b) => overlapOf(b, box) - overlapOf(a, box));
    const others = fields.filter((other) => other !== field).map((other) => other.box);
    const isParted = (span: Span) =>
      others.some((other) => isLevel(span, other) && other.left >= span.right - 2 && other.left < box.left);
    const left = level.find((span) => span.left < box.left && !isParted(span));
    const size = level[0]?.size ?? Math.min(usualSize, heightOf(box));
    const inPlace = (text: string) => {
      const y = level[0]?.y ?? box.top + Math.min(heightOf(box), size * 2) / 2 + size * 0.3;
      const right = box.left + Math.min(widthOf(box), text.length * size * 0.5);
      return wordAt({ left: box.left, right, top: y - size * 0.75, bottom: y }, size, turn, ` ${text} `);
    };
    if (isCheckBox) {
      const label = level.find((span) => span.left > box.left && span.left - box.right < size * 1.6);
      const isNearer = label && (!left || label.left - box.right < box.left - left.right || /[:?]$/.test(left.text));
      if (isNearer) return { ...inPlace(value), y: label.y, right: label.left };
      if (left && box.left - left.right < size * 1.6)
        return { ...inPlace(value), y: left.y, left: Math.min(left.right, box.left) };
    } else if (left?.text.endsWith(':') && left.right <= box.left + size) return after(left, turn, ` ${value}`);

    const over = spans.filter((span) => span.y < box.top + span.size * 0.6 && overlapOf(span, box) > 0);
    const above = over.findLast(
      (span) => box.top - span.y < span.size * 1.2 && Math.abs(span.left - box.left) < size * 2,
    );
    const isStacked = others.some(
      (other) => overlapOf(other, box) > 0 && Math.abs(other.top - box.bottom) < size * 0.7,
    );
    const hasOwnLabel = left && box.left - left.right < size * 3;
    if (above && !isCheckBox && !isStacked && !hasOwnLabel && above.right < box.right + size)
      return after(above, turn, `${above.text.endsWith(':') ? '' : ':'} ${value}`);
    return inPlace(name && level.length === 0 && !above && !isStacked ? `${name}: ${value}` : value);
  }

  const boxes = fields.filter(({ isCheckBox }) => isCheckBox).map(({ box }) => box);
  const isPrintedBox = (word: Word) =>
    /^[☐□❑○]$/.test(word.text) &&
    boxes.some((box) => overlapOf(box, word) > 0 && word.y > box.top && word.box.top < box.bottom);
  return [...words.filter((word) => !isPrintedBox(word)), ...fields.filter(({ value }) => value).map(place)];
}
