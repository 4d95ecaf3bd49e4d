import { defineCommand, nothing, produced, secretsFrom } from 'heddle/pack';
import * as z from 'zod';
import { fitting, hasWorkspace, outputRoom } from '../tool.ts';
import type { Match } from './context-lines.ts';
import { checkedEncoding, encodingInput } from './encoding.ts';

const MAX_SHOWN = 200;
const MAX_COUNTED = 5000;
const MAX_CONTEXT = 100;

export interface Matches {
  readonly matches: readonly Match[];
  /** How many there are, which may be more than are listed. Counting ends at 5,000. */
  readonly total: number;
  /** With `count`, this takes the place of `matches`. */
  readonly counts?: readonly { readonly path: string; readonly count: number }[];
  /** What to know of files that are not UTF-8. */
  readonly note?: string;
}

/** Of the lines of context only the first has the path, which would cost more than each line. */
function asLine({ path, line, text, before = [], after = [] }: Match): string {
  const around = (lines: readonly string[], first: number) => lines.map((text, i) => `${first + i}- ${text}`);
  const lines = [...around(before, line - before.length), `${path}:${line}: ${text}`, ...around(after, line + 1)];
  return (before.length > 0 ? `${path}-` : '') + lines.join('\n');
}

const asCount = ({ path, count }: { path: string; count: number }) => `${path}: ${count}`;

const noted = (text: string, note?: string) => (note ? `${text}\n[${note}]` : text);

function show({ matches, counts, total, note }: Matches): string {
  const lines = noted((counts?.map(asCount) ?? matches.map(asLine)).join('\n'), note);
  const shown = counts?.reduce((sum, { count }) => sum + count, 0) ?? matches.length;
  if (shown === total && total < MAX_COUNTED) return lines;
  const count = `${total === MAX_COUNTED ? 'at least ' : ''}${total}`;
  return `${lines}\n[${shown} of ${count} matches. Narrow the search with pattern, path or glob.]`;
}

export const grep = defineCommand({
  name: 'grep',
  description: 'Find the lines in files that match a pattern.',
  permissions: ['read'],
  surfaces: ['model'],
  available: hasWorkspace,
  input: () =>
    z.strictObject({
      pattern: z.string().min(1).max(10_000).describe('Regular expression; lower case matches either case'),
      path: z.string().optional().describe('File or folder; the workspace by default'),
      glob: z.string().optional().describe('Such as *.md, !*.lock or {src,test}/**'),
      context: z.int().min(0).optional().describe('Lines to show around each'),
      count: z.boolean().optional().describe('Only count them in each file'),
      morePaths: z
        .array(z.string().min(1))
        .max(20)
        .optional()
        .meta({ model: false, description: 'Further files or folders' }),
      limit: z.int().min(1).optional().meta({ model: false, description: 'Most matches, or files, to list' }),
      encoding: encodingInput(),
    }),
  paths: ({ path, morePaths = [] }) => [path || '.', ...morePaths],
  async run({ pattern, path, morePaths = [], glob, context, count, limit = MAX_SHOWN, encoding }, ctx) {
    const [{ openSearch }, { matchingLines }] = await Promise.all([
      import('./search.ts'),
      import('./matching-lines.ts'),
    ]);
    const query = {
      pattern,
      encoding: await checkedEncoding(encoding),
      secrets: await secretsFrom(ctx),
      maxHits: MAX_COUNTED,
    };
    const results = [];
    for (const each of [path || '.', ...morePaths])
      results.push(await matchingLines(await openSearch(ctx, each, glob), query));
    const hits = [
      ...new Map(results.flatMap(({ hits }) => hits).map((hit) => [`${hit.line} ${hit.path}`, hit])).values(),
    ];
    const note = results.flatMap(({ note }) => note ?? []).join(' ');
    const isBinary = results[0]?.isBinary;
    if (hits.length === 0) {
      if (isBinary) return nothing(`${path} is a binary file. It matches, but has no lines to show.`);
      const where = [path || 'the workspace', ...morePaths].join(', ');
      return nothing(noted(`No line in ${where} matches ${pattern}${glob ? ` (in ${glob})` : ''}.`, note));
    }

    hits.sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
    const room = outputRoom(ctx) - note.length;
    const about = { total: Math.min(hits.length, MAX_COUNTED), ...(note && { note }) };
    const most = Math.min(limit, MAX_SHOWN);
    if (count) {
      const counts = [...Map.groupBy(hits, ({ path }) => path)]
        .slice(0, most)
        .map(([path, { length }]) => ({ path, count: length }));
      return produced<Matches>({ matches: [], counts: counts.slice(0, fitting(counts.map(asCount), room)), ...about });
    }
    const first = hits.slice(0, most);
    const plain = first.map(({ path, line, text }) => ({ path, line, text }));
    const wide = context
      ? await (await import('./context-lines.ts')).withContext(first, Math.min(context, MAX_CONTEXT), query)
      : [];
    // If not even one fits with its context, the bare lines say more than nothing.
    const matches = fitting(wide.map(asLine), room) > 0 ? wide : plain;
    return produced<Matches>({ matches: matches.slice(0, fitting(matches.map(asLine), room)), ...about });
  },
  observe: show,
  render: show,
  cli: { positional: ['pattern', 'path'] },
});
