/** A line as `cat -n` shows it, less the padding, which only spends tokens. */
export const numberLine = (line: string, number: number): string => `${number}\t${line}`;

export const numberLines = (lines: readonly string[], first: number): string[] =>
  lines.map((line, i) => numberLine(line, first + i));

/** The text that `numberLines` was given. One that does not start with the first number is left as it is. */
export const withoutLineNumbers = (text: string, first: number): string =>
  text.startsWith(`${first}\t`) ? text.replace(/(^|\n)\d+\t/g, '$1') : text;
