import type { PastMessage } from 'heddle/pack';
import { termsOf } from '../../../lib/terms.ts';
import type { Origin, Piece } from './archive.ts';

const LABEL = /^(\p{L}[\p{L}\p{M} .'-]{0,30}): /u;
const ADDRESS = /(?<=, )\p{Lu}\p{Ll}+(?=[,.!?])/gu;
/** How often one side must use a name, in all and for each use by the other, before it counts as the other's. */
const MIN_ADDRESSES = 3;
const ONE_SIDED = 10;
const MAX_NAMES = 2;

/** The names with which the other side keeps addressing a role, as in "Thanks, Ann!" */
function namesFor(role: PastMessage['role'], history: readonly PastMessage[]): string[] {
  const uses = history.flatMap((message) =>
    (message.text.match(ADDRESS) ?? []).map((name) => ({ name, by: message.role })),
  );
  return [...Map.groupBy(uses, ({ name }) => name)]
    .filter(([, all]) => all.length >= Math.max(MIN_ADDRESSES, ONE_SIDED * all.filter(({ by }) => by === role).length))
    .sort(([, a], [, b]) => b.length - a.length)
    .slice(0, MAX_NAMES)
    .map(([name]) => name);
}

/** Who said each message: as given, or as in "Name: words" if most are written so, or else a role. */
export function speakersOf(history: readonly PastMessage[]): Pick<Origin, 'speaker' | 'names'>[] {
  const labels = history.map(({ text }) => LABEL.exec(text)?.[1]);
  const given = labels.filter(Boolean);
  const isLabelled = given.length > history.length / 2 && new Set(given).size <= given.length / 2;
  const guessed = { user: namesFor('user', history), assistant: namesFor('assistant', history) };
  return history.map(({ speaker, role }, i) => {
    const name = speaker ?? (isLabelled ? labels[i] : undefined);
    // A role is an ordinary word too, as in "the user table".
    if (name && name.toLowerCase() !== role) return { speaker: name, names: [name] };
    return { speaker: role, names: guessed[role] };
  });
}

/** Whether a query names a piece's speaker, by the first name at least. */
export const isNamedIn = (terms: readonly string[], { where: { names = [] } }: Piece): boolean =>
  names.some((name) => {
    const first = termsOf(name.split(' ')[0] ?? '');
    return first.length > 0 && first.every((term) => terms.includes(term));
  });
