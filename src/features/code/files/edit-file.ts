import { defineCommand, nothing, produced, secretsFrom } from 'heddle/pack';
import * as z from 'zod';
import { plural } from '../../../lib/format.ts';
import { writeAtomically } from '../../../lib/write-file.ts';
import { type Dropped, showDropped } from './dropped.ts';
import { checkedEncoding, encodingInput } from './encoding.ts';
import type { Tier } from './match.ts';
import { noteEdit } from './seen.ts';
import { fileTool, locate } from './shared.ts';
import { type Checked, checkSyntax, showSyntax } from './syntax.ts';
import { loadTextFile } from './text-file.ts';

interface Result extends Checked, Dropped {
  readonly path: string;
  readonly replacements: number;
  /** What had to be ignored for `old` to match, if anything. */
  readonly ignored?: Exclude<Tier, 'exact'>;
  /** Set for every `all` edit of a file with secrets. To say whether one held a match would give its letters away. */
  readonly skippedHidden?: true;
}

function show(result: Result): string {
  const { path, replacements, ignored } = result;
  const fitted = ignored === 'indentation' ? ', so "new" was indented to suit the file' : '';
  const loosely = ignored ? ` "old" matched only when ignoring ${ignored}${fitted}.` : '';
  const skipped = result.skippedHidden ? ' Hidden values were not searched, so any match inside one is unchanged.' : '';
  return `Edited ${path} (${plural(replacements, 'replacement')}).${loosely}${skipped}${showDropped(result)}${showSyntax(result)}`;
}

export const editFile = defineCommand({
  ...fileTool,
  name: 'edit_file',
  description: 'Replace a piece of text in a file.',
  permissions: ['write'],
  input: () =>
    z.strictObject({
      path: z.string().min(1),
      old: z.string().min(1).describe('The exact text to replace; it must occur once'),
      new: z.string(),
      all: z.boolean().optional().describe('Replace every occurrence'),
      encoding: encodingInput(),
    }),
  paths: ({ path }) => [path],
  async run(edit, ctx) {
    const { real, shown } = await locate(ctx, edit.path, 'write');
    const file = await loadTextFile(real, shown, await checkedEncoding(edit.encoding));
    const [{ applyEdit }, { Masked }] = await Promise.all([import('./replace.ts'), import('./masked.ts')]);
    const masked = new Masked(file.text, await secretsFrom(ctx), { path: real, shown });
    const { bytes, count, tier, dropped, skippedHidden } = await applyEdit(file, masked, edit, shown);
    if (bytes.equals(file.bytes))
      return nothing(`"new" is the same as the text that "old" matches, so ${shown} is unchanged.`);
    await writeAtomically(real, shown, bytes);
    ctx.emit({ type: 'file.changed', path: shown });
    await noteEdit(ctx, real, file.bytes, bytes);
    return produced<Result>({
      path: shown,
      replacements: count,
      ...(tier !== 'exact' && { ignored: tier }),
      ...(edit.all && skippedHidden && { skippedHidden }),
      ...(dropped && { dropped }),
      ...(await checkSyntax(ctx, shown, file.bytes, bytes, file.encoding)),
    });
  },
  observe: show,
  render: show,
  cli: { positional: ['path'] },
});
