// Raised and lowered text in plain text. Written on the line, 10⁶ would read as 106.

const pairs = (plain: string, shifted: string) => new Map([...plain].map((char, at) => [char, [...shifted][at]]));
const RAISED = pairs('0123456789+-−–=()ni', '⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻⁼⁽⁾ⁿⁱ');
const LOWERED = pairs('0123456789+-−–=()', '₀₁₂₃₄₅₆₇₈₉₊₋₋₋₌₍₎');
/** Marks that read the same on the line, and text that is raised already. */
const NEVER_MISREAD = /^[*†‡§¶®™©℠°′″'’⁰¹²³⁴-⁹⁺⁻]*$/;

function shift(text: string, forms: ReadonlyMap<string, string | undefined>, sign: string): string {
  const core = text.trim();
  if (NEVER_MISREAD.test(core)) return text;
  const chars = [...core].map((char) => forms.get(char));
  return text.replace(core, () => (chars.every(Boolean) ? chars.join('') : `${sign}(${core})`));
}

/** `6` gives `⁶`, and `1.5` gives `^(1.5)`. Pass all of the raised text at once. An ordinal's ending stays plain, as in 1st. */
export const superscript = (text: string): string =>
  /^\s*(?:st|nd|rd|th)\s*$/i.test(text) ? text : shift(text, RAISED, '^');

/** `2` gives `₂`, and `max` gives `_(max)`. */
export const subscript = (text: string): string => shift(text, LOWERED, '_');
