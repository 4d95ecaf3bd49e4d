import { head } from '../../../lib/clip.ts';
import { toLineFeeds } from '../../../lib/line-ends.ts';
import { EXCERPT_LENGTH, type Hit, type Query } from './matching-lines.ts';
import { notebookText } from './notebook/text.ts';
import { loadTextFile } from './text-file.ts';

export interface Match {
  readonly path: string;
  readonly line: number;
  readonly text: string;
  /** The lines above and below it, if `context` asks for them. A line is given only once. */
  readonly before?: readonly string[];
  readonly after?: readonly string[];
}

const cut = (line: string) => (line.length > EXCERPT_LENGTH ? `${head(line, EXCERPT_LENGTH)}…` : line);

/** Sorted hits with the lines around them. Those come from the whole file, since only that shows what in it is secret. */
export async function withContext(hits: readonly Hit[], count: number, { encoding, secrets }: Query): Promise<Match[]> {
  const matches: Match[] = [];
  for (const [real, own] of Map.groupBy(hits, (hit) => hit.real)) {
    // ripgrep also searches a file that is too large to load, whose hits then go without.
    const file = await loadTextFile({ real, shown: real }, encoding).catch(() => undefined);
    const whole = notebookText(real, file?.text ?? '') ?? toLineFeeds(file?.text ?? '');
    const lines = (secrets?.hide(whole, real) ?? whole).replace(/\n$/, '').split('\n');
    let given = 0;
    for (const [i, { path, line, text }] of own.entries()) {
      const before = file ? lines.slice(Math.max(given, line - 1 - count), line - 1).map(cut) : [];
      given = Math.min(line + count, (own[i + 1]?.line ?? Number.POSITIVE_INFINITY) - 1);
      matches.push({ path, line, text, before, after: lines.slice(line, given).map(cut) });
    }
  }
  return matches;
}
