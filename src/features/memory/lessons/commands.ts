import { type Context, defineCommand, HeddleError, produced } from 'heddle/pack';
import * as z from 'zod';
import { formatTime, indent, plural } from '../../../lib/format.ts';
import { destinationOf } from '../../../lib/write-file.ts';
import { type Lesson, latestSource } from './lesson.ts';

function workspaceOf({ place }: Context): string {
  if (place.workspace !== null) return place.workspace;
  throw new HeddleError('no_workspace', 'Lessons belong to a workspace. Name one with --workspace.');
}

function describe(lesson: Lesson): string {
  const { id, topic, text, sources } = lesson;
  const { runId, at } = latestSource(lesson);
  const more = sources.length > 1 ? ` and ${sources.length - 1} more` : '';
  return `${[id, topic, formatTime(at), `from run ${runId}${more}`].filter(Boolean).join(' · ')}\n${indent(text)}`;
}

export const listLessons = defineCommand({
  name: 'lessons list',
  description: 'List what earlier runs in this workspace have taught, newest first.',
  permissions: ['read'],
  input: () => z.strictObject({}),
  run: async (_input, ctx) =>
    produced({ lessons: await (await import('./store.ts')).readLessons(workspaceOf(ctx), ctx) }),
  render: ({ lessons }) =>
    lessons.map(describe).join('\n\n') ||
    'No lessons yet. A run may leave some when it recovers from a failure, or when you correct it.',
});

export const deleteLesson = defineCommand({
  name: 'lessons delete',
  description: 'Delete a lesson.',
  permissions: ['destroy'],
  input: () => z.strictObject({ lesson: z.string().trim().min(1).max(64).describe('An id, or a prefix of one') }),
  async run({ lesson }, ctx) {
    const { id, text } = await (await import('./store.ts')).deleteLesson(lesson, workspaceOf(ctx), ctx);
    return produced({ deleted: id, text });
  },
  render: ({ deleted, text }) => `Deleted lesson ${deleted}: ${text}`,
  cli: { positional: ['lesson'] },
});

export const exportLessons = defineCommand({
  name: 'lessons export',
  description: "Write this workspace's lessons as JSON Lines.",
  permissions: ['read'],
  permissionsFor: ({ out }, ctx) => (out === '-' ? [] : [destinationOf(out, ctx).exists ? 'overwrite' : 'write']),
  input: () =>
    z.strictObject({
      out: z
        .string()
        .min(1)
        .default('-')
        .meta({ description: 'Where to write them; "-" is stdout', valueName: 'file' }),
    }),
  async run({ out }, ctx) {
    const path = out === '-' ? undefined : destinationOf(out, ctx).file;
    const { count, text } = await (await import('./import-export.ts')).exportLessons(path, workspaceOf(ctx), ctx);
    return produced<{ count: number; path?: string; text?: string }>(path ? { count, path } : { count, text });
  },
  render: ({ count, path, text }) => text ?? `Wrote ${plural(count, 'lesson')} to ${path}.`,
});

export const importLessons = defineCommand({
  name: 'lessons import',
  description: "Merge an export of lessons into this workspace's.",
  permissions: ['write'],
  input: () => z.strictObject({ file: z.string().describe('An export; "-" reads stdin') }),
  run: async ({ file }, ctx) =>
    produced(await (await import('./import-export.ts')).importLessons(file, workspaceOf(ctx), ctx)),
  render: ({ added, merged }) =>
    `Added ${plural(added, 'lesson')}${merged > 0 ? `, and merged ${merged} with those that say the same` : ''}.`,
  cli: { positional: ['file'], stdin: 'file' },
});
