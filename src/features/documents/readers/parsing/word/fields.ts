import { inFont } from '../symbol-fonts.ts';
import { child, findAll, isOn, valueAt, type Xml } from '../xml.ts';

/** What a field shows that Word draws afresh each time, and so saves no result for. */
export function drawnField(code: string, form?: Xml): string {
  const box = child(form, 'checkBox');
  if (box) return isOn(child(box, 'checked') ?? child(box, 'default')) ? '☒' : '☐';
  const list = child(form, 'ddList');
  if (list)
    return valueAt(findAll(list, 'listEntry')[Number(valueAt(list, 'result') ?? valueAt(list, 'default') ?? 0)]) ?? '';
  const [, name = '', rest = ''] = /^\s*(\w+)\s*(.*)/s.exec(code) ?? [];
  switch (name.toUpperCase()) {
    case 'SYMBOL':
      return inFont(String.fromCharCode(Number(rest.split(/[\s\\]/)[0]) || 0xfffd), /\\f\s*"([^"]*)"/.exec(rest)?.[1]);
    case 'EQ':
      return rest
        .trim()
        .replace(/\\f\s*\(([^,;()]*)[,;]([^,;()]*)\)/gi, ' ($1)/($2)')
        .replace(/\((\d+)\)(?=\/|$)/g, '$1');
    case 'MACROBUTTON':
      return rest.replace(/^\S+\s*/, '').trim();
    default:
      return '';
  }
}

/** The fields that are open at a place in the text. One may hold others, and run over many paragraphs. */
export class Fields {
  readonly #open: { code: string; form: Xml | undefined; hasResult: boolean; isInCode: boolean }[] = [];

  /** Text here is part of a field's instructions, which no reader sees. */
  get isInCode(): boolean {
    return this.#open.some(({ isInCode }) => isInCode);
  }

  /** Takes each element of a run, and gives what a field that ends with it shows. */
  take(element: Xml): string {
    const field = this.#open.at(-1);
    const step = element.name === 'fldChar' ? element.attributes.fldCharType : element.name;
    if (step === 'begin')
      this.#open.push({ code: '', form: child(element, 'ffData'), hasResult: false, isInCode: true });
    if (!field) return '';
    if (step === 'instrText') field.code += element.text;
    if (step === 'separate') field.isInCode = false;
    if (step === 't' && !field.isInCode) field.hasResult = true;
    if (step !== 'end') return '';
    this.#open.pop();
    return field.hasResult ? '' : drawnField(field.code, field.form);
  }

  /** Instructions that are never closed would hide the rest of the file. */
  endParagraph(): void {
    for (const field of this.#open) field.isInCode = false;
  }
}
