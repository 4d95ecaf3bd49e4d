import { defineCommand, nothing, produced, secretsFrom } from 'heddle/pack';
import * as z from 'zod';
import { plural } from '../../../lib/format.ts';
import { hasWorkspace, locate } from '../tool.ts';
import type { Tier } from './edit/match.ts';
import { checkedEncoding, encodingInput } from './encoding.ts';
import { type SideEffects, save, showSideEffects } from './save.ts';
import { noteEdit } from './stale-files.ts';
import { loadTextFile } from './text-file.ts';

export interface Result extends SideEffects {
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
  return `Edited ${path} (${plural(replacements, 'replacement')}).${loosely}${skipped}${showSideEffects(result)}`;
}

export const editFile = defineCommand({
  name: 'edit_file',
  description: 'Replace a piece of text in a file.',
  permissions: ['write'],
  surfaces: ['model'],
  available: hasWorkspace,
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
    const file = await loadTextFile(await locate(ctx, edit.path, 'write'), await checkedEncoding(edit.encoding));
    const { applyEdit } = await import('./edit/apply.ts');
    const { bytes, count, tier, dropped, skippedHidden } = await applyEdit(file, edit, await secretsFrom(ctx));
    if (bytes.equals(file.bytes))
      return nothing(`"new" is the same as the text that "old" matches, so ${file.shown} is unchanged.`);
    const effects = await save(ctx, file, { before: file.bytes, after: bytes, encoding: file.encoding, dropped });
    await noteEdit(ctx, file.real, file.bytes, bytes);
    return produced<Result>({
      path: file.shown,
      replacements: count,
      ...(tier !== 'exact' && { ignored: tier }),
      ...(edit.all && skippedHidden && { skippedHidden }),
      ...effects,
    });
  },
  observe: show,
  render: show,
  cli: { positional: ['path'] },
});
