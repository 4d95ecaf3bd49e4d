// Which documents a question names, so that a comparison gets passages from each.
import { posix } from 'node:path';
import type { Source } from 'heddle/pack';
import { termsOf } from '../../../lib/terms.ts';
import type { Facts } from '../indexed-file.ts';

const wordsOf = (text: string) => termsOf(text.replace(/[^\p{L}\p{N}]+/gu, ' '));

/**
 * A document is named by its file's name, by all the words of that or of its title, or by a proper name or a number that
 * is in no other's. Fewer than two make no comparison, and give none.
 */
export function namedDocuments(question: string, sources: readonly Source<Facts>[], most: number): string[] {
  const asked = new Set(wordsOf(question));
  const proper = new Set(wordsOf(question.match(/(?<!^|[\p{L}\d]|[.?!] )[\p{Lu}\d][\p{L}\d]*/gu)?.join(' ') ?? ''));
  const lower = question.toLowerCase();
  const documents = sources.map(({ name, facts }) => {
    const { base, name: stem } = posix.parse(name.toLowerCase());
    return { name, base, names: [wordsOf(stem), wordsOf(facts.title ?? '')] };
  });
  const holders = new Map<string, number>();
  for (const { names } of documents)
    for (const word of new Set(names.flat())) if (proper.has(word)) holders.set(word, (holders.get(word) ?? 0) + 1);
  const filesAsked = new Set(lower.match(/[^\s"'“”(),;/]+\.\w+/g));
  const ways = [
    ({ base }: (typeof documents)[number]) => filesAsked.has(base) || (base.includes(' ') && lower.includes(base)),
    ({ names }: (typeof documents)[number]) =>
      names.some((words) => words.length > 0 && words.every((word) => asked.has(word))),
    ({ names }: (typeof documents)[number]) => names.flat().some((word) => holders.get(word) === 1),
  ];
  const named = new Set<string>();
  // A way that fits too many tells nothing of which are meant.
  for (const way of ways) {
    const more = documents.filter((document) => !named.has(document.name) && way(document));
    if (named.size + more.length <= most) for (const { name } of more) named.add(name);
  }
  return named.size > 1 ? [...named] : [];
}
