// What must be broken to show that the tests reach all of a change.

import { diffLines } from 'diff';
import { isProse } from '../classify-files.ts';
import { changedLines } from '../source/changed-lines.ts';
import { changesOnlyComments } from '../source/comments.ts';
import { languageOf } from '../source/languages.ts';
import { MAX_PIECES, type Piece, piecesOf } from '../source/mutants.ts';
import type { Trees } from './trees.ts';

type Source = Trees['source'][number];

const linesOf = (text: string) => text.split('\n').map((line) => line.trim());
const unbreakable = (from: number, to = from): Piece => ({ from, to, mutants: [] });

/** Where statements were only taken out, the line after them stands for the place. A whole declaration, or what moved, needs none. */
function deletionsIn({ path, before, after }: Source, added: ReadonlySet<string>): Piece[] {
  const parts = diffLines(before, after);
  let line = 1;
  return parts.flatMap(({ removed, value, count }, index) => {
    if (!removed) line += count;
    if (!removed || parts[index + 1]?.added || linesOf(value).every((text) => !text || added.has(text))) return [];
    const isDeclaration =
      /^\s*\n?(export |pub |async |@|#\[|(function|def|class|fn|func|type|import|from|use|const|let|var)\b)/.test(
        value,
      ) && /^\n*\S/.test(value);
    if (isDeclaration || changesOnlyComments(path, value, '')) return [];
    const neighbour = (at: number) =>
      piecesOf(
        path,
        after
          .split('\n')
          .toSpliced(at - 1, 1)
          .join('\n'),
        after,
      )[0];
    return neighbour(line) ?? neighbour(Math.max(1, line - 1)) ?? unbreakable(line);
  });
}

/** With `isWhole`, it also gives what has no added line to break: deletions, data, and what is past the limit. */
export function piecesIn(source: Trees['source'], { isWhole }: { isWhole: boolean }): (Piece & { path: string })[] {
  const addedIn = ({ before, after }: Source) =>
    diffLines(before, after).flatMap(({ added, value }) => (added ? linesOf(value) : []));
  const known = source.filter(({ path, before, after }) => languageOf(path, before, after));
  const added = new Set(isWhole ? known.flatMap(addedIn) : []);
  return source.flatMap((file) => {
    const { path, before, after } = file;
    const pieces = piecesOf(path, before, after);
    if (isWhole && !isProse(path)) {
      if (!known.includes(file) || pieces.length === MAX_PIECES) pieces.push(unbreakable(1, after.split('\n').length));
      else if (after)
        pieces.push(
          ...deletionsIn(file, added).filter(
            ({ from }) => !pieces.some((piece) => piece.from <= from && from <= piece.to),
          ),
        );
    }
    return pieces.map((piece) => ({ ...piece, path }));
  });
}

/** For a change that has no statement to break, as when a library takes a helper's place: each file less its changed imports. */
export function declarationsIn(source: Trees['source']): (Piece & { path: string })[] {
  return source.flatMap(({ path, before, after }) => {
    const language = languageOf(path, before, after);
    const lines = language ? changedLines(before, after, language) : new Set<number>();
    if (lines.size === 0) return [];
    const without = after.split('\n').map((line, index) => (lines.has(index + 1) ? '' : line));
    return { path, from: Math.min(...lines), to: Math.max(...lines), mutants: [without.join('\n')] };
  });
}
