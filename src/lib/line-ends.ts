export const toLineFeeds = (text: string): string => text.replace(/\r\n?/g, '\n');

/** The line end that most of a text's lines have, if it has any. */
export function lineEndOf(text: string): string | undefined {
  const counts = new Map<string, number>();
  for (const [end] of text.matchAll(/\r\n?|\n/g)) counts.set(end, (counts.get(end) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1])[0]?.[0];
}
