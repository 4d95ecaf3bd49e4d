import type { Summary } from '../../protocol/index.ts';

/** Heddle itself names the turns, so they are right whatever the model wrote. */
export const describeSummary = ({ first, last, text }: Summary): string =>
  `[${first === last ? first : `${first} to ${last}`}] ${text}`;
