const CODE = /^ {0,3}(?<fence>```+|~~~+)[\s\S]*?(?:^ {0,3}\k<fence>|(?![\s\S]))|`[^`\n]+`/;
const NAME = String.raw`P\d+|[^\[\]\n"“:]{1,300}\.[A-Za-z]\w{0,7}`;
/** `[P3: "words"]` or `[report.pdf: "words"]`, with whatever a model puts between, such as ", page 2". */
const QUOTED = new RegExp(
  String.raw`\[(?<cited>${NAME})(?:[, ][^\[\]\n"“:]{0,40}:?|:) *(?<quote>["“'][\s\S]{0,2000}?["”'])\.? *\]`,
);
/** `[P3]`, `[P3: words]` or `[P3, P4]`. */
const LOOSE = /\[(?<loose>P\d+)\b(?::(?<words>[^\]\n]{0,2000})|[^\]\n]{0,100})\]/;
/** `[3]` or `[3, 4]`, but not an array's index or a link. */
const NUMBERED = /(?<![\w\]])(?<numbers>(?:\[\d{1,3}(?:[,–-] ?\d{1,3})*\])+)(?![(:])/;

const MARKER = new RegExp([CODE, QUOTED, LOOSE, NUMBERED].map(({ source }) => source).join('|'), 'gm');

export interface Marker {
  /** A passage such as "P3", a file's path, or bracketed numbers of the model's own. */
  readonly cited: string;
  readonly quote: string;
  /** Set on plain numbers, which a reader would take for citations that had been checked. */
  readonly isNumber: boolean;
}

/** Replaces each citation outside code. Where `replace` gives undefined, the text stays. */
export function replaceMarkers(text: string, replace: (marker: Marker) => string | undefined): string {
  return text.replace(MARKER, (whole: string, ...rest: unknown[]) => {
    const { cited, quote, loose, words, numbers } = rest.at(-1) as Record<string, string | undefined>;
    const name = cited ?? loose ?? numbers;
    const said = (quote?.slice(1, -1) ?? words ?? '').replaceAll('\\"', '"').trim();
    return (name && replace({ cited: name.trim(), quote: said, isNumber: numbers !== undefined })) ?? whole;
  });
}
