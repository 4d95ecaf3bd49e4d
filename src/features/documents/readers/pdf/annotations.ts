// What is laid over a page: the fields of a form, comments, and marks that strike text out.
import { oneLine } from '../../../../lib/clip.ts';
import { commentLine } from '../parsing/spans.ts';
import { boxAt } from './drawing.ts';
import { apply, type Box, boxAround, heightOf, holdsMiddle, type Matrix } from './geometry.ts';
import { toRows } from './layout.ts';
import { floatAt, pdfium, scratch, textFrom } from './pdfium.ts';
import type { Word } from './words.ts';

/** A form's field, or text that was typed onto the page. */
export interface Field {
  readonly box: Box;
  readonly name: string;
  readonly value: string;
  readonly isCheckBox: boolean;
}

interface Comment {
  readonly author: string;
  readonly text: string;
  /** The stretches of text that it is about. */
  readonly areas: readonly Box[];
}

const SUBTYPE = { link: 2, freeText: 3, strikeOut: 12, popup: 16, widget: 20 };
const FIELD = { button: 1, checkBox: 2, radio: 3, comboBox: 4, listBox: 5, text: 6 };
const NOT_SHOWN = 0x02 | 0x20;
const PASSWORD = 1 << 13;
const MAX_QUOTED_LENGTH = 120;

function shownValue(form: number, annotation: number, type: number): string {
  if (type === FIELD.checkBox || type === FIELD.radio) return pdfium.FPDFAnnot_IsChecked(form, annotation) ? '☒' : '☐';
  if (type < FIELD.comboBox || type > FIELD.text || pdfium.FPDFAnnot_GetFormFieldFlags(form, annotation) & PASSWORD)
    return '';
  // A choice is stored as a code, and shown as its label.
  const length = type === FIELD.text ? 0 : pdfium.FPDFAnnot_GetOptionCount(form, annotation);
  const chosen = Array.from({ length }, (_, index) => index)
    .filter((index) => pdfium.FPDFAnnot_IsOptionSelected(form, annotation, index))
    .map((index) => textFrom((...to) => pdfium.FPDFAnnot_GetOptionLabel(form, annotation, index, ...to)));
  return chosen.join(', ') || textFrom((...to) => pdfium.FPDFAnnot_GetFormFieldValue(form, annotation, ...to));
}

function fieldOf(form: number, annotation: number, box: Box): Field {
  const type = pdfium.FPDFAnnot_GetFormFieldType(form, annotation);
  const name =
    textFrom((...to) => pdfium.FPDFAnnot_GetFormFieldAlternateName(form, annotation, ...to)) ||
    textFrom((...to) => pdfium.FPDFAnnot_GetFormFieldName(form, annotation, ...to));
  const value = shownValue(form, annotation, type).replace(/\s+/g, ' ').trim();
  return { box, name, value, isCheckBox: type === FIELD.checkBox || type === FIELD.radio };
}

const areasOf = (annotation: number, view: Matrix): Box[] =>
  Array.from({ length: pdfium.FPDFAnnot_CountAttachmentPoints(annotation) }, (_, index) => {
    pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, scratch);
    return boxAround([0, 2, 4, 6].map((at) => apply(view, floatAt(at), floatAt(at + 1))));
  });

export function annotationsOf(page: number, form: number, view: Matrix) {
  const found = { fields: [] as Field[], comments: [] as Comment[], strikeOuts: [] as Box[] };
  for (let index = 0, count = pdfium.FPDFPage_GetAnnotCount(page); index < count; index++) {
    const annotation = pdfium.FPDFPage_GetAnnot(page, index);
    const type = pdfium.FPDFAnnot_GetSubtype(annotation);
    const entry = (key: string) =>
      textFrom((...to) => pdfium.FPDFAnnot_GetStringValue(annotation, key, ...to))
        .replace(/\s+/g, ' ')
        .trim();
    if (type !== SUBTYPE.link && type !== SUBTYPE.popup && !(pdfium.FPDFAnnot_GetFlags(annotation) & NOT_SHOWN)) {
      pdfium.FPDFAnnot_GetRect(annotation, scratch);
      const [box, areas, text] = [boxAt(view), areasOf(annotation, view), entry('Contents')];
      if (type === SUBTYPE.strikeOut) found.strikeOuts.push(...(areas.length > 0 ? areas : [box]));
      if (type === SUBTYPE.widget) {
        if (heightOf(box) > 0) found.fields.push(fieldOf(form, annotation, box));
      } else if (type === SUBTYPE.freeText && /typewriter/i.test(entry('IT')))
        found.fields.push({ box, name: '', value: text, isCheckBox: false });
      else if (text) found.comments.push({ author: entry('T'), text, areas });
    }
    pdfium.FPDFPage_CloseAnnot(annotation);
  }
  return found;
}

export function describeComment({ author, text, areas }: Comment, words: readonly Word[]): string {
  const marked = toRows(words.filter(({ box }) => areas.some((area) => holdsMiddle(area, box))));
  const quoted = oneLine(
    marked
      .flat()
      .map((span) => span.text)
      .join(' '),
    MAX_QUOTED_LENGTH,
  );
  return commentLine(author, text, quoted && `"${quoted}"`);
}
