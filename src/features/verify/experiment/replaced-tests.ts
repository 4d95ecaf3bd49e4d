// A test whose expectation changes often gets another name with it, and must not be taken for one that was removed.

import { structuredPatch } from 'diff';

const CONTEXT_LINES = 1;
const MAX_EDITS = 5000;

const lettersOf = (text: string) => text.replace(/[^\p{L}\p{N}]/gu, '').toLowerCase();

/** The cases of one test are named by their values. */
const withoutCase = (id: string) => id.replace(/\[.*\]$/s, '').replace(/(?<=\bTest\w*)\/.*/s, '');

/** The part of an id that stands in the test's own text. */
const titleOf = (id: string) => lettersOf(id.split(/ > |::|^\S+ (?=Test)|(?<=\bTest\w*)\//).at(-1) ?? '');

/** Gives whether a test that is gone has one of some new tests in its place: another case of it, the same test in a file that moved, or one that the same edit wrote. */
export function replacementsIn(files: readonly { readonly before: string; readonly after: string }[]) {
  let edits: { removed: string; added: string }[] | undefined;
  const editsIn = ({ before, after }: (typeof files)[number]) =>
    (
      structuredPatch('', '', before, after, '', '', { context: CONTEXT_LINES, maxEditLength: MAX_EDITS })?.hunks ?? []
    ).map(({ lines }) => {
      const side = (sign: string) => lettersOf(lines.filter((line) => line.startsWith(sign)).join(''));
      return { removed: side('-'), added: side('+') };
    });

  const moved = files.some(({ before }) => !before) && files.some(({ after }) => !after);
  const holds = (text: string, title: string) => title !== '' && text.includes(title);

  return (proving: readonly string[]) => {
    const [cases, titles] = [new Set(proving.map(withoutCase)), new Set(proving.map(titleOf))];
    let replacing: typeof edits;
    return (gone: string): boolean => {
      if ((withoutCase(gone) !== gone && cases.has(withoutCase(gone))) || (moved && titles.has(titleOf(gone))))
        return true;
      edits ??= files.flatMap(editsIn);
      replacing ??= edits.filter(({ added }) => [...titles].some((title) => holds(added, title)));
      return replacing.some(({ removed }) => holds(removed, titleOf(gone)));
    };
  };
}
