// Fonts that draw something else in a letter's place: "m" in Symbol is µ.

const UNKNOWN = '\ufffd';
const PRIVATE_START = 0xf000;

/** From runs of characters, each by the code of its first. */
const table = (runs: Record<number, string>) =>
  new Map(Object.entries(runs).flatMap(([first, run]) => [...run].map((char, at) => [Number(first) + at, char])));

const FONTS: Readonly<Record<string, ReadonlyMap<number, string>>> = {
  symbol: table({
    32: ' !∀#∃%&∋()*+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼',
    160: '€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪',
    241: '⟩∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭',
  }),
  wingdings: table({
    32: ' ✏✂✁',
    40: '☎✆✉✉',
    54: '⌛⌨',
    63: '✍✍✌👌👍👎☜☞☝☟✋☺😐☹💣☠⚐⚑✈☼💧❄',
    108: '●❍■□☐☐❑❒⬧⧫◆❖⬥☒⍓⌘',
    128: '⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿',
    158: '·•▪○○○◉◎○▪☐▲✦★✶',
    213: '⌫⌦◀➢▲▼',
    223: '←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳',
    251: '✗✓☒☑',
  }),
  'wingdings 2': table({ 79: '✗✓☒☑☒☒', 151: '●●○', 162: '■☐' }),
  'wingdings 3': table({ 112: '▲▼△▽◀▶◁▷' }),
  webdings: table({ 51: '◀▶▲▼', 97: '✓', 99: '☐', 110: '●', 114: '✗' }),
};

/** The characters that a font draws. One that has no known likeness is "�", and never the letter that stands for it. */
export function inFont(text: string, font: string | undefined): string {
  const glyphs = FONTS[font?.trim().toLowerCase() ?? ''];
  if (!(glyphs instanceof Map)) return text;
  return text.replace(/[!-~\u00a1-\u00ff\uf020-\uf0ff]/g, (char) => {
    return glyphs.get(char.charCodeAt(0) % PRIVATE_START) ?? UNKNOWN;
  });
}

/** For a font that is named for symbols alone, which Office keeps in the private range. */
export const inSymbolFont = (text: string, font: string | undefined): string =>
  text.replace(/[\uf020-\uf0ff]/g, (char) => inFont(char, font));
