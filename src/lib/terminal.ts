// Control characters other than tab and line feed, and the marks that reorder text on screen.
const ACTIVE = /[^\P{Cc}\t\n]|[\u202A-\u202E\u2066-\u2069]/gu;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Text that a terminal will show and never obey. In JSON, the escapes keep their meaning. */
export const inert = (text: string): string => text.replaceAll('\r\n', '\n').replace(ACTIVE, escaped);
