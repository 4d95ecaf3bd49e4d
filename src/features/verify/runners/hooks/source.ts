/** The text of a program in another language. Backslashes stay as they are, and `\${` stands for `${`. */
export const source = ({ raw }: TemplateStringsArray): string => raw.join('').replaceAll('\\${', '${').trimStart();

export const quote = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
