const MAX_LINES = 20;
const LINE_LENGTH = 240;
const BUCKETS = 2 ** 18;

function eachTrigram(line: string, visit: (bucket: number) => void): void {
  for (let i = 2; i < line.length; i++)
    visit((line.charCodeAt(i - 2) * 9409 + line.charCodeAt(i - 1) * 97 + line.charCodeAt(i)) % BUCKETS);
}

/** How much each line is like some part of the wanted ones. An edit distance would take quadratic time. */
function likeness(lines: readonly string[], wanted: readonly string[]): number[] {
  // For a trigram of the wanted lines, the last line that had it, so that it counts once in each.
  const lastLine = new Int32Array(BUCKETS);
  for (const line of wanted) {
    eachTrigram(line, (bucket) => {
      lastLine[bucket] = -1;
    });
  }
  return lines.map((line, i) => {
    const text = line.trim();
    let shared = 0;
    eachTrigram(text, (bucket) => {
      if (lastLine[bucket] === 0 || lastLine[bucket] === i + 1) return;
      lastLine[bucket] = i + 1;
      shared++;
    });
    return shared && Math.ceil((100 * shared * shared) / text.length);
  });
}

/** Where the `size` scores in a row with the greatest sum start, unless all are zero. */
function bestWindow(scores: readonly number[], size: number): number | undefined {
  let best: { start?: number; sum: number } = { sum: 0 };
  let sum = 0;
  scores.forEach((score, i) => {
    sum += score - (i < size ? 0 : (scores[i - size] ?? 0));
    if (sum > best.sum) best = { start: Math.max(0, i + 1 - size), sum };
  });
  return best.start;
}

function excerpt(line: string, clue: string): string {
  if (line.length <= LINE_LENGTH) return line;
  const start = Math.max(0, line.indexOf(clue) - LINE_LENGTH / 4);
  const end = start + LINE_LENGTH;
  return `${start > 0 ? '…' : ''}${line.slice(start, end).toWellFormed()}${end < line.length ? '…' : ''}`;
}

/** The numbered lines of a text that are most like `old`, if any are like it at all. */
export function nearestLines(text: string, old: string): string | undefined {
  const lines = text.replace(/\n$/, '').split('\n');
  const wanted = old
    .trim()
    .split('\n')
    .map((line) => line.trim());
  const start = bestWindow(likeness(lines, wanted), wanted.length);
  if (start === undefined) return undefined;

  // Of a long passage, the part worth showing is where it stops agreeing.
  const agreeing = wanted.length > MAX_LINES - 2 ? wanted.findIndex((line, i) => line !== lines[start + i]?.trim()) : 0;
  const first = Math.max(0, Math.min(start + agreeing, lines.length) - 1);
  const clue = wanted[0]?.slice(0, 12) ?? '';
  return lines
    .slice(first, Math.min(first + MAX_LINES, start + wanted.length + 1))
    .map((line, i) => `${first + i + 1}: ${excerpt(line, clue)}`)
    .join('\n');
}
