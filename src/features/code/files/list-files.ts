import { defineCommand, nothing, produced } from 'heddle/pack';
import * as z from 'zod';
import { plural } from '../../../lib/format.ts';
import { fitting, hasWorkspace, outputRoom } from '../tool.ts';

const MAX_SHOWN = 500;
const MAX_COUNTED = 200_000;

export interface Listing {
  readonly files: readonly string[];
  /** How many there are, which may be more than are listed. Counting ends at 200,000. */
  readonly total: number;
}

function show({ files, total }: Listing): string {
  if (files.length === total) return files.join('\n');
  const count = `${total === MAX_COUNTED ? 'at least ' : ''}${plural(total, 'file')}`;
  return `${files.join('\n')}\n[The ${files.length} least deep of ${count}. Narrow the list with path or glob.]`;
}

export const listFiles = defineCommand({
  name: 'list_files',
  description: 'List the files in a folder and below it, apart from git-ignored ones.',
  permissions: ['read'],
  surfaces: ['model'],
  available: hasWorkspace,
  input: () =>
    z.strictObject({
      path: z.string().optional().describe('Folder; the workspace by default'),
      glob: z.string().optional().describe('Such as *.md or src/**/*.ts'),
    }),
  paths: ({ path }) => [path || '.'],
  async run({ path, glob }, ctx) {
    const search = await (await import('./search.ts')).openSearch(ctx, path || '.', glob);
    const found: { path: string; depth: number }[] = [];
    for await (const real of search.records(['--files', '--null'], '\0')) {
      const shown = search.admit(real);
      if (shown && found.push({ path: shown, depth: shown.split('/').length }) === MAX_COUNTED) break;
    }
    if (found.length === 0)
      return nothing(`No files in ${path || 'the workspace'}${glob ? ` match ${glob}` : ''}, git-ignored ones aside.`);

    // A list that must be cut says most about a tree if it keeps the top.
    found.sort((a, b) => a.depth - b.depth || (a.path < b.path ? -1 : 1));
    const top = found.slice(0, MAX_SHOWN).map((file) => file.path);
    return produced<Listing>({ files: top.slice(0, fitting(top, outputRoom(ctx))).sort(), total: found.length });
  },
  observe: show,
  render: show,
  cli: { positional: ['path'] },
});
