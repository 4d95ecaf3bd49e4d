import { defineCommand, produced, runName as sessionName } from 'heddle/pack';
import * as z from 'zod';
import { plural } from '../../../lib/format.ts';
import { destinationOf } from '../../../lib/write-file.ts';
import { sessionId } from './session-id.ts';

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
  run: async (input, ctx) => produced(await (await import('./export-import.ts')).exportSession(input, ctx)),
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
  run: async (input, ctx) => produced(await (await import('./export-import.ts')).importSession(input, ctx)),
  render: ({ sessionId, turns, messages, already }) =>
    already
      ? `This is already here, as session ${sessionId}. Nothing was added.`
      : `Imported ${messages ? plural(messages, 'message') : plural(turns, 'turn')} as session ${sessionId}.`,
  cli: { positional: ['file'] },
});
