/** Word refuses a whole file for one character that XML forbids. */
export const forXml = (text: string): string =>
  text.toWellFormed().replace(/[^\t\n -\uFFFD\u{10000}-\u{10FFFF}]/gu, '');

/** Without it, the marks 1 and 2 would read as 12. */
export const BETWEEN_NOTES = '\u202F';
