// Numbers, scales and months in words.

export const MONTHS = 'January February March April May June July August September October November December'.split(
  ' ',
);

const each = (words: string, value: (at: number) => number) =>
  words.split(' ').map((word, at) => [word, value(at)] as const);

/** Longer words come first, so that a pattern made of them takes the longest. */
export const SCALES: ReadonlyMap<string, number> = new Map([
  ...each('trillion tn', () => 1e12),
  ...each('billion milliarden milliard mrd bn b', () => 1e9),
  ...each('crore', () => 1e7),
  ...each('millionen millones million mio mln mn mm m', () => 1e6),
  ...each('lakh', () => 1e5),
  ...each('thousand tausend tsd k', () => 1e3),
]);

const CARDINALS = new Map([
  ...each(
    'zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen',
    (at) => at,
  ),
  ...each('twenty thirty forty fifty sixty seventy eighty ninety', (at) => 20 + at * 10),
]);
const MULTIPLES = new Map(Object.entries({ dozen: 12, hundred: 100, thousand: 1e3, million: 1e6, billion: 1e9 }));
const ORDINALS = new Map(each('first second third fourth fifth sixth seventh eighth ninth tenth', (at) => at + 1));
const PARTS = new Map([...[...ORDINALS].slice(2), ['quarter', 4], ['half', 2]]);
const OTHERS = new Map([
  ...ORDINALS,
  ...each('once single', () => 1),
  ...each('twice double doubled both', () => 2),
  ...each('triple tripled', () => 3),
  ...Object.entries({ half: 0.5, halved: 0.5, decade: 10, fortnight: 14, none: 0, nil: 0 }),
]);

const anyOf = (words: ReadonlyMap<string, number>) => `(?:${[...words.keys()].join('|')})`;
const UNITS = '(?:one|two|three|four|five|six|seven|eight|nine)';
const SMALL = String.raw`(?:(?:twen|thir|for|fif|six|seven|eigh|nine)ty[ -]${UNITS}|${anyOf(CARDINALS)})(?=fold|\b)`;
const MULTIPLE = String.raw`(?:[ -]${anyOf(MULTIPLES)}\b)+`;

export const NUMBER_WORDS = new RegExp(
  String.raw`\b(?:(?:a|${UNITS})[ -]${anyOf(PARTS)}s?\b|(?:a|${SMALL})${MULTIPLE}(?:(?: and)?[ -]${SMALL}(?:${MULTIPLE})?)*|${SMALL}|${anyOf(OTHERS)}\b)`,
  'gi',
);

/** Whether words are surely a count, as "a third" and "double" are not. */
export const isCardinal = (text: string): boolean =>
  text
    .toLowerCase()
    .split(/[ -]/)
    .some((word) => CARDINALS.has(word) || MULTIPLES.has(word)) && !new RegExp(`${anyOf(PARTS)}s?$`, 'i').test(text);

/** What a match of `NUMBER_WORDS` may stand for. */
export function spelledValue(text: string): { value: number; step: number }[] {
  const words = text.toLowerCase().split(/[ -]/);
  const [first = '', second = ''] = words;
  const other = OTHERS.get(first);
  if (other !== undefined) return [{ value: other, step: 0 }];
  const below = PARTS.get(second.replace(/s$/, ''));
  const above = CARDINALS.get(first) ?? 1;
  // "Three quarters" may be three of them, and "a third" the one after the second.
  if (below) return [above / below, above, below].map((value) => ({ value, step: 0 }));
  let [total, group, step] = [0, 0, 1];
  for (const word of words) {
    const by = MULTIPLES.get(word);
    step = by && by >= 1e6 ? by : 1;
    group = by ? (group || 1) * by : group + (CARDINALS.get(word) ?? 0);
    if (by && by >= 1000) [total, group] = [total + group, 0];
  }
  return [{ value: total + group, step }];
}
