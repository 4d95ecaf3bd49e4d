import { format, isDateFormat } from 'numfmt';
import { findAll, type Xml } from './xml.ts';

// The short date depends on where the file is opened, so it is given in the one order that cannot be misread.
const SHORT_DATE = 'yyyy-mm-dd';
const DAYS_BEFORE_1904 = 1462;

/** The formats that a workbook uses by number, without spelling them out. */
const BUILT_IN: Readonly<Record<number, string>> = {
  1: '0',
  2: '0.00',
  3: '#,##0',
  4: '#,##0.00',
  9: '0%',
  10: '0.00%',
  11: '0.00E+00',
  12: '# ?/?',
  13: '# ??/??',
  14: SHORT_DATE,
  15: 'd-mmm-yy',
  16: 'd-mmm',
  17: 'mmm-yy',
  18: 'h:mm AM/PM',
  19: 'h:mm:ss AM/PM',
  20: 'h:mm',
  21: 'h:mm:ss',
  22: `${SHORT_DATE} h:mm`,
  32: 'h:mm',
  33: 'h:mm:ss',
  37: '#,##0;(#,##0)',
  38: '#,##0;(#,##0)',
  39: '#,##0.00;(#,##0.00)',
  40: '#,##0.00;(#,##0.00)',
  45: 'mm:ss',
  46: '[h]:mm:ss',
  47: 'mm:ss.0',
  48: '##0.0E+0',
};

const isEastAsianDate = (id: number) => (id >= 27 && id <= 36) || (id >= 50 && id <= 58);

/** All 15 digits that a sheet keeps, since a narrow column's "1.23457E+11" could not be searched for. */
const general = (value: number) => String(Number.isInteger(value) ? value : Number(value.toPrecision(15)));

/** Gives a number as a format's code shows it. */
export function formatterFor(code: string | undefined, from1904: boolean): (value: number) => string {
  if (!code || /^(general|@)$/i.test(code)) return general;
  return (value) => {
    try {
      const isDuration = /\[[hms]+\]/i.test(code);
      return format(code, from1904 && !isDuration && isDateFormat(code) ? value + DAYS_BEFORE_1904 : value);
    } catch {
      return general(value);
    }
  };
}

/** Gives a number as the sheet shows it in a cell of some style. */
export function numberFormatter(styles: Xml, from1904: boolean): (value: number, style: number) => string {
  const declared = findAll(findAll(styles, 'numFmts')[0], 'numFmt');
  const codes = new Map(declared.map(({ attributes }) => [Number(attributes.numFmtId), attributes.formatCode]));
  const formatters = findAll(findAll(styles, 'cellXfs')[0], 'xf').map(({ attributes }) => {
    const id = Number(attributes.numFmtId);
    return formatterFor(codes.get(id) ?? BUILT_IN[id] ?? (isEastAsianDate(id) ? SHORT_DATE : undefined), from1904);
  });
  return (value, style) => (formatters[style] ?? general)(value);
}
