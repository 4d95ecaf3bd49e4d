// A cell of a workbook, as it is displayed.
import { numberFormatter } from './number-formats.ts';
import { joinSpans, RISES, type Span } from './spans.ts';
import { inFont } from './symbol-fonts.ts';
import { child, eachElement, findAll, isOn, valueAt, type Xml } from './xml.ts';

/** Text with the font that it has, if it is not its cell's. */
type Run = readonly [text: string, font?: Xml];

const unescaped = (text: string) =>
  text.replace(/_x([\da-f]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

/** Pronunciation guides are left out. */
const runsOf = (rich: Xml | undefined): Run[] =>
  (rich?.children ?? [])
    .filter(({ name }) => name === 't' || name === 'r')
    .map((run) => [unescaped((child(run, 't') ?? run).text), child(run, 'rPr')]);

const spanOf = (text: string, font: Xml | undefined): Span => ({
  text: inFont(text, valueAt(font, 'rFont') ?? valueAt(font, 'name')),
  rise: RISES[valueAt(font, 'vertAlign') ?? ''],
  isStruck: isOn(child(font, 'strike')),
});

function shown(runs: readonly Run[], cellFont?: Xml): string {
  const spans = runs.map(([text, font]) => spanOf(text, font ?? cellFont));
  const [only] = spans;
  // Most cells are plain, and a workbook may have millions.
  return (only && spans.length === 1 && !only.rise && !only.isStruck ? only.text : joinSpans(spans)).trim();
}

export const richText = (rich: Xml | undefined): string => shown(runsOf(rich));

export function cellReader(sharedStrings: string, styles: Xml, from1904: boolean): (cell: Xml) => string {
  const strings: (Run[] | string)[] = [];
  eachElement(sharedStrings, 'si', (item) => {
    const runs = runsOf(item);
    strings.push(runs.some(([, font]) => font) ? runs : runs.map(([text]) => text).join(''));
  });
  const showNumber = numberFormatter(styles, from1904);
  const fonts = findAll(findAll(styles, 'fonts')[0], 'font');
  const fontOf = findAll(findAll(styles, 'cellXfs')[0], 'xf').map(({ attributes }) => fonts[Number(attributes.fontId)]);

  function contentOf(cell: Xml): readonly Run[] | string {
    const { t: type = 'n', s: style } = cell.attributes;
    if (type === 'inlineStr') return runsOf(child(cell, 'is'));
    const value = child(cell, 'v')?.text;
    const formula = child(cell, 'f')?.text;
    // A program that writes a workbook often leaves its formulas uncalculated.
    if (!value) return formula && type !== 'str' ? `=${formula}` : '';
    if (type === 's') return strings[Number(value)] ?? '';
    if (type === 'b') return value === '0' ? 'FALSE' : 'TRUE';
    if (type === 'd') return value.replace(/T00:00:00(\.0+)?Z?$/, '');
    return type === 'n' && Number.isFinite(Number(value))
      ? showNumber(Number(value), Number(style ?? 0))
      : unescaped(value);
  }

  return (cell) => {
    const content = contentOf(cell);
    return (
      content && shown(typeof content === 'string' ? [[content]] : content, fontOf[Number(cell.attributes.s ?? 0)])
    );
  };
}
