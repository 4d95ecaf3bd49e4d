import type { NewChunk } from 'heddle/pack';
import { tail } from '../../../../lib/clip.ts';
import { split } from '../../../../lib/split.ts';
import { TERMS_VERSION, termsOf } from '../../../../lib/terms.ts';
import { type Origin, speakerTerm, turnTerm } from '../archive.ts';
import type { Utterance } from './utterances.ts';

/** Raise the first number when a journal would give other pages, so that they are built again. */
export const RECIPE = `2.${TERMS_VERSION}`;

const SAID_BYTES = 1500;
const DONE_BYTES = 800;
const PAGE = 32;
/** How much of the message before is embedded with a reply, which often means little by itself. */
const LEAD_IN = 200;

function labelsOf(roles: readonly string[], { speaker, turnId, runId, step }: Utterance['origin']): string[] {
  const ids = new Set([turnId, runId, ...(step ? [`${runId}#${step}`] : [])]);
  return [...[...ids].map(turnTerm), ...new Set([...roles, speaker].map(speakerTerm))];
}

/** Every term that a stored piece may have been given. Its role is not stored. */
export const vocabularyOf = (text: string, origin: Origin): string[] => [
  ...termsOf(`${origin.names?.join(' ') ?? ''} ${text}`),
  ...labelsOf(['user', 'assistant', 'tool'], origin),
];

function piecesOf({ role, text, origin }: Utterance, before: Utterance | undefined): NewChunk<Origin>[] {
  const { speaker, names = [], tool } = origin;
  const labels = labelsOf([role], origin);
  const name = text.startsWith(`${speaker}:`) ? '' : names.join(' ');
  return split(text, tool ? DONE_BYTES : SAID_BYTES).map((piece, part) => {
    const leadIn = part === 0 && before ? tail(before.text, LEAD_IN) : '';
    return {
      text: piece,
      context: tool ? '' : `${leadIn}\n${name && `${name}:`}`.trim().toWellFormed(),
      where: { ...origin, part },
      terms: [...termsOf(`${name} ${piece}`), ...labels],
    };
  });
}

/** Utterances as sources whose names start with `prefix`. A run that grows changes only its last page. */
export function paginate(utterances: readonly Utterance[], prefix: string) {
  const pieces = utterances.flatMap((utterance, i) => piecesOf(utterance, utterances[i - 1]));
  return Array.from({ length: Math.ceil(pieces.length / PAGE) }, (_, page) => {
    const chunks = pieces.slice(page * PAGE, (page + 1) * PAGE);
    const times = chunks.map(({ where }) => Date.parse(where.at));
    const facts = { from: Math.min(...times), to: Math.max(...times) };
    return { name: prefix + String(page).padStart(6, '0'), facts, chunks };
  });
}
