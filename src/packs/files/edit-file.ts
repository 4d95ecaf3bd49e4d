import * as z from 'zod';
import { defineCommand, nothing, produced } from '../../kernel/index.ts';
import { plural } from '../../text/format.ts';
import { writeAtomically } from './atomic.ts';
import { applyEdit } from './replace.ts';
import { fileTool, locate } from './shared.ts';
import { loadTextFile } from './text-file.ts';

const show = ({ path, replacements }: { path: string; replacements: number }) =>
  `Edited ${path} (${plural(replacements, 'replacement')}).`;

export const editFile = defineCommand({
  ...fileTool,
  name: 'edit_file',
  description: 'Replace a piece of text in a file.',
  permissions: ['write'],
  input: z.strictObject({
    path: z.string().min(1),
    old: z.string().min(1).describe('The exact text to replace; it must occur once'),
    new: z.string(),
    all: z.boolean().optional().describe('Replace every occurrence'),
  }),
  paths: ({ path }) => [path],
  async run(edit, ctx) {
    const { real, shown } = await locate(ctx, edit.path, 'write');
    const file = await loadTextFile(real, shown);
    const { bytes, count } = await applyEdit(file, edit, shown);
    if (bytes.equals(file.bytes)) return nothing(`"old" and "new" are the same, so ${shown} is unchanged.`);
    await writeAtomically(real, shown, bytes);
    ctx.emit({ type: 'file.changed', path: shown });
    return produced({ path: shown, replacements: count });
  },
  observe: show,
  render: show,
  cli: { positional: ['path'] },
});
