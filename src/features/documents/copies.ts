import { hash } from 'node:crypto';
import { hostname } from 'node:os';
import type { Context } from 'heddle/pack';
import { isPortable } from './names.ts';
import type { Facts } from './shelf.ts';

// A file of a named collection has a copy in each person's checkout, with a stamp of its own.

/** A checkout that is forgotten only has to hash its files again. */
const MAX_COPIES = 8;

/** Tells this workspace, of this person on this machine, from the others that use a collection. */
export const checkoutOf = ({ home, place }: Context): string =>
  `c${hash('sha256', JSON.stringify([hostname(), home, place.workspace]), 'base64url').slice(0, 10)}`;

/** The stamp that the file had here, if its indexed content was ever seen from here by `index`. */
export const ownStamp = (name: string, facts: Facts, checkout: string): string | undefined =>
  isPortable(name) ? facts.copies?.[checkout] : facts.stamp;

/** Records this checkout's copy, and keeps the others for as long as the content is the same. */
export function withCopy(facts: Facts, before: Facts | undefined, checkout: string): Facts {
  const others = Object.entries((before?.hash === facts.hash && before?.copies) || {}).filter(
    ([id]) => id !== checkout,
  );
  return { ...facts, copies: Object.fromEntries([...others, [checkout, facts.stamp]].slice(-MAX_COPIES)) };
}
