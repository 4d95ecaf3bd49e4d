import { defineCommand, failed, isTable, produced, type RunHooks } from 'heddle/pack';
import * as z from 'zod';
import { plural } from '../../../lib/format.ts';
import type { EditedDocx } from '../writing/edit/edit-docx.ts';
import { WRITING_GROUP } from './write-document.ts';

const MAX_MORE = 100;

const isWordName = (path: unknown) => typeof path === 'string' && /\.docx$/i.test(path);

const show = ({ path, replacements, notes }: EditedDocx) =>
  [`Edited ${path} (${plural(replacements, 'replacement')}).`, ...notes].join('\n');

export const editDocx = defineCommand({
  name: 'edit_docx',
  description:
    "Replace text in a Word file, keeping the rest. Give it as read_file shows it, or a chart's row as 2024 | 5.1. A new paragraph is like the one before it, so in a list it is an item.",
  permissions: ['write'],
  surfaces: ['model'],
  group: WRITING_GROUP,
  available: (ctx) => ctx.place.workspace !== null,
  input() {
    const edit = { old: z.string().min(1), new: z.string(), all: z.boolean().optional() };
    return z.strictObject({ path: z.string(), ...edit, more: z.array(z.strictObject(edit)).max(MAX_MORE).optional() });
  },
  paths: ({ path }) => [path],
  async run({ path, more = [], ...first }, ctx) {
    if (!isWordName(path))
      return failed('invalid_input', `${path} does not end in .docx. For a text file, use edit_file.`);
    return produced(await (await import('../writing/edit/edit-docx.ts')).editDocx(path, [first, ...more], ctx));
  },
  observe: show,
  render: show,
  cli: { positional: ['path'] },
});

/** `edit_file` on one Word file means this tool. */
export const editWordFiles: RunHooks['translateCall'] = ({ name, input }, { guards }) => {
  if (name !== 'edit_file' || !isWordName(input.path) || guards.withheld?.includes(name)) return undefined;
  const { encoding: _, more, ...first } = input;
  const edits = Array.isArray(more) ? more.filter(isTable) : [];
  if (edits.some(({ path }) => path && path !== input.path)) return undefined;
  return {
    name: 'edit_docx',
    input: { ...first, ...(edits.length > 0 && { more: edits.map(({ path: _, ...edit }) => edit) }) },
  };
};
