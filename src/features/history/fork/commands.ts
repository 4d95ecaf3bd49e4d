import { defineCommand, describeUndo, findSession, Journal, type Prompt, produced, runName } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { columns, plural } from '../../../lib/format.ts';
import { ownWords } from '../../../lib/piped.ts';
import type { Rewound } from './rewind.ts';

export const rewindPrompts: Readonly<Record<string, Prompt>> = {
  'rewind.files': ({ message, files }) =>
    `The user took the files back to before their message "${message}", so this conversation may show changes that are gone from: ${files}. Read a file again before you rely on it.`,
  'rewind.conversation': ({ files }) =>
    `The user went back to this point of the conversation. Changes from later turns, which you cannot see, may still be in: ${files}. Read a file again before you rely on it.`,
};

const goOn = (sessionId: string | null) => `To go on: heddle${sessionId ? ` --resume ${sessionId}` : ''}`;

export const sessionsFork = defineCommand({
  name: 'sessions fork',
  description: "Make a new session with another's history. The original stays as it is.",
  permissions: ['write'],
  input: () =>
    z.strictObject({
      session: runName.default('last'),
      title: z.string().trim().min(1).max(200).optional().describe("The new session's title"),
    }),
  async run({ session, title }, ctx) {
    const [{ fork }, { titleOfFork }] = [await import('./fork.ts'), await import('./rewind.ts')];
    const original = await findSession(session, ctx);
    const turns = (await (await ctx.require(Journal)).list({ sessionId: original.id })).toReversed();
    const sessionId = await fork(turns, title ?? titleOfFork(original.title, 'fork'), ctx);
    return produced({ sessionId, original: original.id, turns: turns.length });
  },
  render: ({ sessionId, original, turns }) =>
    `Session ${sessionId} is a fork of ${original}, with its ${plural(turns, 'turn')}.`,
  cli: { positional: ['session'], summary: ({ sessionId }) => goOn(sessionId) },
});

function describeRewound({ to, original, sessionId, undone }: Rewound): string {
  const before = `before "${oneLine(ownWords(to.message), 60)}"`;
  const files = undone ? [describeUndo(undone, 'undo')] : [];
  if (sessionId === original) return files[0] ?? `No file has changes to take back since ${before}.`;
  const where = sessionId ? `, as session ${sessionId}` : '';
  return [...files, `The conversation is back to ${before}${where}. Session ${original} keeps all of it.`].join('\n');
}

export const sessionsRewind = defineCommand({
  name: 'sessions rewind',
  description: 'Take a conversation and its files back to just before a message. Without --to, list the messages.',
  permissions: ['read'],
  permissionsFor: ({ to }) => (to === undefined ? [] : ['write']),
  input: () =>
    z.strictObject({
      session: runName.default('last'),
      to: runName
        .optional()
        .meta({ description: 'The message: its number in the list, its run\'s id, or "last"', valueName: 'turn' }),
      only: z.enum(['conversation', 'files']).optional().describe('Take back only one of the two'),
      partial: z.boolean().default(false).describe('Go on even if some files were edited since; those edits stay'),
    }),
  run: async (input, ctx) => produced(await (await import('./rewind.ts')).rewind(input, ctx)),
  render(result) {
    if ('to' in result) return describeRewound(result);
    const rows = result.points.map(({ number, runId, message, files }) => [
      String(number),
      runId,
      oneLine(ownWords(message), 50),
      oneLine(files.join(', '), 40),
    ]);
    return columns([['TURN', 'RUN', 'MESSAGE', 'CHANGED'], ...rows]);
  },
  cli: {
    positional: ['session'],
    exitCode: (result, { partial }) => ('to' in result && result.undone?.conflicts.length && !partial ? 1 : 0),
    summary(result) {
      if (!('to' in result)) return `To go back: heddle sessions rewind ${result.sessionId} --to TURN`;
      const redo = result.undone ? `\nTo bring the files back: heddle runs redo ${result.to.runId} --onward` : '';
      return goOn(result.sessionId) + redo;
    },
  },
});
