import { defineCommand, findSession, produced, removeSession, runName as sessionName } from 'heddle/pack';
import * as z from 'zod';
import { plural } from '../../../lib/format.ts';
import { destinationOf } from '../../../lib/write-file.ts';
import { age, listed, sessionId } from './forms.ts';

export const sessionsExport = defineCommand({
  name: 'sessions export',
  description: 'Write a whole session as JSON Lines, which "sessions import" reads back exactly.',
  permissions: ['read'],
  async permissionsFor({ out }, ctx) {
    if (out === '-') return [];
    const { file, exists } = destinationOf(out, ctx);
    return exists
      ? { permissions: ['write', 'overwrite'], ask: ['overwrite'], why: `${file} would be replaced.` }
      : ['write'];
  },
  input: () =>
    z.strictObject({
      session: sessionName.default('last'),
      out: z
        .string()
        .min(1)
        .default('-')
        .meta({ description: 'Where to write it, or "-" to print it', valueName: 'file' }),
    }),
  run: async (input, ctx) => produced(await (await import('./transfer.ts')).exportSession(input, ctx)),
  render: (done) =>
    'jsonl' in done
      ? done.jsonl.trimEnd()
      : `Exported session ${done.sessionId} (${plural(done.turns, 'turn')}) to ${done.file}`,
  cli: { positional: ['session'] },
});

export const sessionsImport = defineCommand({
  name: 'sessions import',
  description: 'Bring in an export, or a transcript in JSON Lines of { id, role, text, at }.',
  permissions: ['write'],
  input: () =>
    z.strictObject({
      file: z.string().min(1).describe('The file to read; "-" reads stdin'),
      session: sessionId.optional().meta({ description: "A name for a transcript's new session", valueName: 'name' }),
      user: z
        .string()
        .trim()
        .min(1)
        .optional()
        .meta({ description: "The transcript's speaker whose words are yours", valueName: 'name' }),
    }),
  run: async (input, ctx) => produced(await (await import('./transfer.ts')).importSession(input, ctx)),
  render: ({ sessionId, turns, messages, already }) =>
    already
      ? `This is already here, as session ${sessionId}. Nothing was added.`
      : `Imported ${messages ? plural(messages, 'message') : plural(turns, 'turn')} as session ${sessionId}.`,
  cli: { positional: ['file'] },
});

export const sessionsDelete = defineCommand({
  name: 'sessions delete',
  description: 'Delete a session and everything remembered from it.',
  permissions: ['destroy'],
  async permissionsFor({ session }, ctx) {
    const why = `This deletes the session for good, and its runs can no longer be undone:\n${listed([await findSession(session, ctx)])}\n`;
    return { permissions: [], ask: [], why };
  },
  input: () => z.strictObject({ session: sessionName }),
  async run({ session }, ctx) {
    const { id, turns } = await findSession(session, ctx);
    await removeSession(id, ctx);
    return produced({ deleted: id, turns });
  },
  render: ({ deleted, turns }) => `Deleted session ${deleted} (${plural(turns, 'turn')}).`,
  cli: { positional: ['session'] },
});

export const sessionsPrune = defineCommand({
  name: 'sessions prune',
  description: "Delete this workspace's old sessions. One that is running stays.",
  permissions: ['read'],
  // It asks by itself, once it knows what would go.
  permissionsFor: async ({ dryRun }) => ({ permissions: dryRun ? [] : ['destroy'], ask: [] }),
  input: () =>
    z.strictObject({
      olderThan: age.optional().meta({ description: 'Only those unused for this long, such as 30d', valueName: 'age' }),
      keep: z.int().min(0).optional().describe('Keep this many of the newest, however old'),
      all: z.boolean().default(false).describe('Include the sessions of every workspace'),
      waiting: z.boolean().default(false).describe('Include those that wait for an answer'),
      dryRun: z.boolean().default(false).describe('List what would go, and delete nothing'),
    }),
  run: async (input, ctx) => (await import('./prune.ts')).prune(input, ctx),
  render: ({ sessions, dryRun }) =>
    `${dryRun ? 'Would delete' : 'Deleted'} ${plural(sessions.length, 'session')}.\n${listed(sessions)}`.trimEnd(),
});
