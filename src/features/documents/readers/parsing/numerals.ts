const ROMAN = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});
const MAX_SPELLED = 3999;
const SMALL =
  `one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
  eighteen nineteen`.split(/\s+/);
const TENS = 'twenty thirty forty fifty sixty seventy eighty ninety'.split(' ');
const ORDINAL_ENDINGS: Readonly<Record<string, string>> = { one: 'st', two: 'nd', few: 'rd', other: 'th' };

function roman(number: number): string {
  const [letters = '', value = 0] = ROMAN.find(([, value]) => value <= number) ?? [];
  return letters && letters + roman(number - value);
}

/** After z, Office counts aa, bb, cc. */
const repeating = (signs: string) => (number: number) =>
  signs.charAt((number - 1) % signs.length).repeat(Math.ceil(number / signs.length));
const letters = repeating('abcdefghijklmnopqrstuvwxyz');
/** After z, browsers count aa, ab, ac. */
const alphabetic = (number: number): string =>
  number > 0 ? alphabetic(Math.floor((number - 1) / 26)) + letters(((number - 1) % 26) + 1) : '';

function spelled(number: number): string {
  const parts = number < 20 ? [SMALL[number - 1]] : [TENS[Math.floor(number / 10) - 2], SMALL[(number % 10) - 1]];
  return number > 99
    ? String(number)
    : parts
        .filter(Boolean)
        .join('-')
        .replace(/^./, (first) => first.toUpperCase());
}

function chinese(number: number): string {
  const digit = (value: number) => '一二三四五六七八九'.charAt(value - 1);
  if (number > 99) return String(number);
  return (number > 19 ? digit(Math.floor(number / 10)) : '') + (number > 9 ? '十' : '') + digit(number % 10);
}

/** By Word's names for them, but for the two that only browsers have. */
const FORMATS = new Map<string | undefined, (number: number) => string>([
  ['lowerRoman', roman],
  ['upperRoman', (number) => roman(number).toUpperCase()],
  ['lowerLetter', letters],
  ['upperLetter', (number) => letters(number).toUpperCase()],
  ['lowerAlpha', alphabetic],
  ['upperAlpha', (number) => alphabetic(number).toUpperCase()],
  ['decimalZero', (number) => String(number).padStart(2, '0')],
  [
    'ordinal',
    (number) => number + (ORDINAL_ENDINGS[new Intl.PluralRules('en', { type: 'ordinal' }).select(number)] ?? ''),
  ],
  ['cardinalText', spelled],
  ['chicago', repeating('*†‡§')],
  ['russianLower', repeating('абвгдежзиклмнопрстуфхцчшщыэюя')],
  ['russianUpper', repeating('АБВГДЕЖЗИКЛМНОПРСТУФХЦЧШЩЫЭЮЯ')],
  ['decimalEnclosedCircle', (number) => (number > 20 ? String(number) : String.fromCharCode(0x245f + number))],
  ['chineseCounting', chinese],
  ['chineseCountingThousand', chinese],
  ['japaneseCounting', chinese],
  ['taiwaneseCountingThousand', chinese],
]);

/** An item's number in a list. In a format that is not known it is in digits, which keeps its value. */
export function numeral(number: number, format: string | undefined): string {
  if (format === 'none') return '';
  return (number >= 1 && number <= MAX_SPELLED && FORMATS.get(format)?.(number)) || String(number);
}
