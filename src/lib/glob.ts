export const GLOB_OPTIONS = { dot: true, noextglob: true, nonegate: true };

/** Matching time grows as a power of the number of wildcards, and nothing could interrupt it. */
export function isSimpleGlob(glob: string): boolean {
  if (glob.length > 500 || glob.split(/\*+/).length > 12) return false;
  const patterns = glob.replaceAll('**/', '').split(/[,/]/);
  return patterns.every((pattern) => pattern.split(/\*+/).length <= 4);
}

/** picomatch drops the backslash before a dot, and takes two dots in braces for a range. */
const escaped = (text: string) => text.replace(/[^\w\P{ASCII}]/gu, (sign) => (sign === '.' ? '[.]' : `\\${sign}`));

/** In "[user-id]" the range from r to i runs backwards, and picomatch would then match nothing at all. */
function isCharacterClass(brackets: string): boolean {
  if (brackets.startsWith('[[')) return brackets.startsWith('[[:');
  return Array.from(brackets.matchAll(/([^[])-([^\]])/g)).every(([, from = '', to = '']) => from <= to);
}

/** Brackets and parentheses are common in names, as in `app/(shop)/[...slug]`, so they also stand for themselves. */
function withLiterals(part: string): string {
  if (part.startsWith('\\')) return part;
  if (part.length === 1 || !isCharacterClass(part)) return escaped(part);
  return `{${escaped(part)},${part.replace(/^\[!/, '[^')}}`;
}

/** A person's glob as picomatch needs it, with `GLOB_OPTIONS`. */
export function toPicomatch(glob: string): string {
  return (
    glob
      .replace(/\\.|\[\[[^[\]/]+\]\]|\[[^[\]/]+\]|[()[\]+|]/g, withLiterals)
      // At the start of a choice in braces, picomatch does not let "**/" stand for no folder.
      .replace(/(?<=[{,])\*\*\//g, '{,**/}')
  );
}
