const FENCED = /^[ \t]*(?<fence>```+|~~~+)[\s\S]*?(?:^[ \t]*\k<fence>|(?![\s\S]))/;
const INDENTED = /^(?: {4}|\t)[ \t]*(?![-*+] |\d+[.)] )[^\n"“]*$/;
const INLINE = /`[^`\n]+`/;
/** `[P3: "words"]` or `[report.pdf, page 2: "words"]`. A quote never runs on into another citation or paragraph. */
const QUOTED =
  /\[(?<cited>(?:[^[\]\n"“]|\[[^[\]\n]*\]){1,300}?): *["“'「«](?<quote>(?:(?!\[[^[\]\n]{1,300}: *["“]|\n\n)[\s\S]){0,2000}?)["”'」»][^[\]\n"”]{0,40}\]/;
/** `[calc: 3 - 1 = 2]`, or the same as a reader sees it, which a model may copy. */
const CALC = /\[[Cc]alc: *(?<calc>[^[\]\n]{1,500})\]|\(worked out: (?<worked>[^=≈\n]{1,500}[=≈][^()\n]{1,100})\)/;
/** `[report.pdf, page 3: figure]`. */
const FIGURE = /\[(?<figure>(?:[^[\]\n"“]|\[[^[\]\n]*\]){1,300}?): *[Ff]igure\]/;
/** `[P3]`, `[P3: words]` or `[P3, P4]`. */
const LOOSE = /\[(?<loose>P\d+)\b(?::(?<words>[^[\]\n]{0,2000})|[^[\]\n]{0,100})\]/;
/** `[3]`, but not a link or its address. */
const NUMBER = /\[(?<number>[1-9]\d?)\](?!\(|: *<?https?:)/;

const MARKER = new RegExp(
  [FENCED, INDENTED, INLINE, CALC, FIGURE, QUOTED, LOOSE, NUMBER].map(({ source }) => source).join('|'),
  'gm',
);

/** Something in brackets that may be a citation, or that a reader would take for one. */
export interface Marker {
  readonly form: 'quoted' | 'loose' | 'number' | 'figure' | 'calc';
  /** A passage such as "P3", a file's path, or the number with its brackets. */
  readonly cited: string;
  /** Or a calculation's arithmetic. */
  readonly quote: string;
}

/** Replaces each marker outside code. Where `replace` gives undefined, the text stays. */
export function replaceMarkers(text: string, replace: (marker: Marker) => string | undefined): string {
  const oneEach = text.replace(/(?<=["”])[;,] *(?=P\d+: *["“])/g, '][');
  return oneEach.replace(MARKER, (whole: string, ...rest: unknown[]) => {
    const groups = rest.at(-1) as Record<string, string | undefined>;
    const { cited, quote = '', loose, words = '', number, figure, worked, calc = worked } = groups;
    if (calc) return replace({ form: 'calc', cited: 'calc', quote: calc.trim() }) ?? whole;
    if (figure) return replace({ form: 'figure', cited: figure.trim(), quote: '' }) ?? whole;
    const name = cited?.trim().replace(/^p(\d+)(?:[, ].*)?$/i, 'P$1');
    if (name) return replace({ form: 'quoted', cited: name, quote: quote.replaceAll('\\"', '"').trim() }) ?? whole;
    if (loose) return replace({ form: 'loose', cited: loose, quote: words.trim() }) ?? whole;
    return (number && replace({ form: 'number', cited: whole, quote: '' })) ?? whole;
  });
}
