import { lstatSync, readdirSync } from 'node:fs';
import { join, parse, sep } from 'node:path';
import { HeddleError } from './errors.ts';

/** A name as a keyboard gives it: with accents composed, and with plain spaces and apostrophes. */
export const plainSpelling = (name: string): string =>
  /\P{ASCII}/u.test(name)
    ? name
        .normalize()
        .replace(/\p{Zs}/gu, ' ')
        .replace(/[‘’]/g, "'")
    : name;

/** Spells out what `plainSpelling` would change, so that it can be seen. */
export const withLookalikesEscaped = (text: string): string =>
  text.replace(/(?! )[\p{Zs}\p{M}‘’\u1100-\u11FF]/gu, (sign) =>
    sign
      .split('')
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
      .join(''),
  );

/** The names in a folder that a name may mean. One that is there exactly means only itself. */
function namesLike(name: string, folder: string): string[] {
  try {
    if (lstatSync(join(folder, name), { throwIfNoEntry: false })) return [name];
    const plain = plainSpelling(name);
    return readdirSync(folder).filter((other) => plainSpelling(other) === plain);
  } catch {
    return []; // Whoever uses the path will meet the same fault, and say what it is.
  }
}

/** An absolute path, with each name that is not there replaced by the one that only looks the same. */
export function asSpelledOnDisk(path: string): string {
  if (!/[ '\P{ASCII}]/u.test(path)) return path;
  let found = parse(path).root;
  const names = path.slice(found.length).split(sep);
  for (const [index, name] of names.entries()) {
    const [only, ...others] = namesLike(name, found);
    if (only === undefined) return join(found, names.slice(index).join(sep));
    if (others.length > 0) {
      const choices = [only, ...others].map((choice) => `"${withLookalikesEscaped(choice)}"`).join(', ');
      throw new HeddleError('ambiguous', `Several names look like "${name}": ${choices}. Give one of them exactly.`);
    }
    found = join(found, only);
  }
  return found;
}
