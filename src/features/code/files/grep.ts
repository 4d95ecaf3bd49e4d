import { defineCommand, nothing, produced, secretsFrom } from 'heddle/pack';
import * as z from 'zod';
import { fitting, hasWorkspace, outputRoom } from '../tool.ts';
import { checkedEncoding, encodingInput } from './encoding.ts';

const MAX_SHOWN = 200;
const MAX_COUNTED = 5000;

interface Match {
  readonly path: string;
  readonly line: number;
  readonly text: string;
}

export interface Matches {
  readonly matches: readonly Match[];
  /** How many there are, which may be more than are listed. Counting ends at 5,000. */
  readonly total: number;
  /** What to know of files that are not UTF-8. */
  readonly note?: string;
}

const asLine = ({ path, line, text }: Match) => `${path}:${line}: ${text}`;

const noted = (text: string, note?: string) => (note ? `${text}\n[${note}]` : text);

function show({ matches, total, note }: Matches): string {
  const lines = noted(matches.map(asLine).join('\n'), note);
  if (matches.length === total) return lines;
  const count = `${total === MAX_COUNTED ? 'at least ' : ''}${total}`;
  return `${lines}\n[${matches.length} of ${count} matches. Narrow the search with pattern, path or glob.]`;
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
      glob: z.string().optional().describe('Such as *.md or src/**/*.ts'),
      encoding: encodingInput(),
    }),
  paths: ({ path }) => [path || '.'],
  async run({ pattern, path, glob, encoding }, ctx) {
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
    const { hits, note, isBinary } = await matchingLines(await openSearch(ctx, path || '.', glob), query);
    if (hits.length === 0) {
      if (isBinary) return nothing(`${path} is a binary file. It matches, but has no lines to show.`);
      const where = path || 'the workspace';
      return nothing(noted(`No line in ${where} matches ${pattern}${glob ? ` (in ${glob})` : ''}.`, note));
    }

    hits.sort((a, b) => (a.path === b.path ? a.line - b.line : a.path < b.path ? -1 : 1));
    const first = hits.slice(0, MAX_SHOWN).map(({ path, line, text }) => ({ path, line, text }));
    return produced<Matches>({
      matches: first.slice(0, fitting(first.map(asLine), outputRoom(ctx) - (note?.length ?? 0))),
      total: Math.min(hits.length, MAX_COUNTED),
      ...(note && { note }),
    });
  },
  observe: show,
  render: show,
  cli: { positional: ['pattern', 'path'] },
});
