import { type Command, defineCommand, nothing, produced } from 'heddle/pack';
import * as z from 'zod';
import { plural } from '../../../lib/format.ts';
import { locate } from '../tool.ts';
import type { Tier } from './edit/match.ts';
import { isOffered } from './edit-tool.ts';
import { checkedEncoding, encodingInput } from './encoding.ts';
import { type Saved, type SideEffects, showDiagnostics, showSideEffects } from './save.ts';

const MAX_MORE = 100;

export interface EditedFile extends SideEffects {
  readonly path: string;
  readonly replacements: number;
  /** What had to be ignored for `old` to match, if anything. */
  readonly ignored?: Exclude<Tier, 'exact'>;
  /** Set for every `all` edit of a file with secrets. To say whether one held a match would give its letters away. */
  readonly skippedHidden?: true;
}

export interface Result extends EditedFile, Pick<Saved, 'diagnostics'> {
  /** The other files that the call changed. */
  readonly more?: readonly EditedFile[];
}

function showFile(file: EditedFile): string {
  const { path, replacements, ignored } = file;
  const fitted = ignored === 'indentation' ? ', so "new" was indented to suit the file' : '';
  const loosely = ignored ? ` "old" matched only when ignoring ${ignored}${fitted}.` : '';
  const skipped = file.skippedHidden ? ' Hidden values were not searched, so any match inside one is unchanged.' : '';
  return `Edited ${path} (${plural(replacements, 'replacement')}).${loosely}${skipped}${showSideEffects(file)}`;
}

const show = (result: Result) => [result, ...(result.more ?? [])].map(showFile).join('\n') + showDiagnostics(result);

export const editFile = defineCommand({
  name: 'edit_file',
  description: 'Replace text in files. Shows the result.',
  permissions: ['write'],
  surfaces: ['model'],
  available: (ctx) => isOffered('edit_file', ctx),
  input: () =>
    z.strictObject({
      path: z.string().min(1),
      old: z.string().min(1).describe('The exact text to replace; it must occur once'),
      new: z.string(),
      all: z.boolean().optional().describe('Replace every occurrence'),
      more: z
        .array(
          z.strictObject({
            path: z.string().optional(),
            old: z.string().min(1),
            new: z.string(),
            all: z.boolean().optional(),
          }),
        )
        .max(MAX_MORE)
        .optional()
        .describe('Further edits, made in order, all or none. path defaults to the one before'),
      encoding: encodingInput(),
    }),
  paths: ({ path, more = [] }) => [...new Set([path, ...more.flatMap((edit) => edit.path || [])])],
  async run({ more = [], encoding: named, ...first }, ctx) {
    const { Draft, inPart, vetPart } = await import('./draft.ts');
    const draft = new Draft(ctx);
    const given = await checkedEncoding(named);
    const files = new Map<string, EditedFile>();
    let path = first.path;
    for (const [i, edit] of [first, ...more].entries()) {
      path = edit.path || path;
      const make = async (): Promise<void> => {
        if (i > 0) await vetPart('edit_file', ctx.command('edit_file') as Command, { ...edit, path }, ctx);
        const file = await locate(ctx, path, 'write');
        const { count, tier, skippedHidden } = await draft.edit(file, edit, given);
        const earlier = files.get(file.real);
        files.set(file.real, {
          ...earlier,
          path: file.shown,
          replacements: (earlier?.replacements ?? 0) + count,
          ...(tier !== 'exact' && { ignored: tier }),
          ...(edit.all && skippedHidden && { skippedHidden }),
        });
      };
      await (more.length > 0 ? inPart(`Edit ${i + 1} of ${more.length + 1}`, make) : make());
    }

    const { effects, ...found } = await draft.save();
    const [edited, ...others] = [...files].flatMap(([real, file]) =>
      effects.has(real) ? { ...file, ...effects.get(real) } : [],
    );
    if (!edited) {
      const names = [...files.values()].map((file) => file.path).join(', ');
      return nothing(
        `"new" is the same as the text that "old" matches, so ${names} ${files.size > 1 ? 'are' : 'is'} unchanged.`,
      );
    }
    return produced<Result>({ ...edited, ...(others.length > 0 && { more: others }), ...found });
  },
  observe: show,
  render: show,
  cli: { positional: ['path'] },
});
