import { resolve } from 'node:path';
import { type Context, defineCommand, produced } from 'heddle/pack';
import * as z from 'zod';
import { formatTime, indent, plural } from '../../../lib/format.ts';
import { expandHome } from '../../../lib/paths.ts';
import { destinationOf } from '../../../lib/write-file.ts';
import { type Lesson, latestSource } from './lesson.ts';

const manage = () => import('./manage.ts');

const pathOf = (file: string, ctx: Context) => resolve(ctx.cwd, expandHome(file));

function describe(lesson: Lesson): string {
  const { id, topic, text, sources } = lesson;
  const { runId, at } = latestSource(lesson);
  const more = sources.length > 1 ? ` and ${sources.length - 1} more` : '';
  return `${[id, topic, formatTime(at), `from run ${runId}${more}`].filter(Boolean).join(' · ')}\n${indent(text)}`;
}

const list = defineCommand({
  name: 'lessons list',
  description: 'List what earlier runs in this workspace have taught, newest first.',
  permissions: ['read'],
  input: () => z.strictObject({}),
  run: async (_input, ctx) => produced({ lessons: await (await manage()).listLessons(ctx) }),
  render: ({ lessons }) =>
    lessons.map(describe).join('\n\n') ||
    'No lessons yet. A run may leave some when it recovers from a failure, or when you correct it.',
});

const remove = defineCommand({
  name: 'lessons delete',
  description: 'Delete a lesson.',
  permissions: ['destroy'],
  input: () => z.strictObject({ lesson: z.string().trim().min(1).max(64).describe('An id, or a prefix of one') }),
  async run({ lesson }, ctx) {
    const { id, text } = await (await manage()).deleteLesson(lesson, ctx);
    return produced({ deleted: id, text });
  },
  render: ({ deleted, text }) => `Deleted lesson ${deleted}: ${text}`,
  cli: { positional: ['lesson'] },
});

const exportAll = defineCommand({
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
    const { count, text } = await (await manage()).exportLessons(path, ctx);
    return produced<{ count: number; path?: string; text?: string }>(path ? { count, path } : { count, text });
  },
  render: ({ count, path, text }) => text ?? `Wrote ${plural(count, 'lesson')} to ${path}.`,
});

const importAll = defineCommand({
  name: 'lessons import',
  description: "Merge an export of lessons into this workspace's.",
  permissions: ['write'],
  input: () => z.strictObject({ file: z.string().describe('An export; "-" reads stdin') }),
  async run({ file }, ctx) {
    const { importLessons, readExport } = await manage();
    // The command line puts what it read from stdin in the place of "-".
    const isText = /^$|^\{"|[\r\n]/.test(file);
    const text = isText ? file : await readExport(pathOf(file, ctx));
    return produced(await importLessons(text, isText ? 'The input,' : file, ctx));
  },
  render: ({ added, merged }) =>
    `Added ${plural(added, 'lesson')}${merged > 0 ? `, and merged ${merged} with those that say the same` : ''}.`,
  cli: { positional: ['file'], stdin: 'file' },
});

export const lessonCommands = [list, remove, exportAll, importAll];
