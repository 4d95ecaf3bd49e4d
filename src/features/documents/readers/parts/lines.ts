import type { Block } from 'heddle/pack';

export const isBlank = (line: string | undefined): boolean => !line || !/\S/.test(line);

/** The lines from index `start` up to `end`, as they are. */
export const verbatim = (lines: readonly string[], start: number, end: number): Block => ({
  text: lines.slice(start, end).join('\n'),
  lines: [start + 1, end],
});

/** Blocks that part at blank lines, where `begins` agrees that the line after them starts a new one. */
export function paragraphs(lines: readonly string[], begins: (line: string) => boolean = () => true): Block[] {
  const blocks: Block[] = [];
  let start = -1;
  let end = 0;
  for (const [index, line] of lines.entries()) {
    if (isBlank(line)) continue;
    if (start === -1) start = index;
    else if (index > end && begins(line)) {
      blocks.push(verbatim(lines, start, end));
      start = index;
    }
    end = index + 1;
  }
  if (start !== -1) blocks.push(verbatim(lines, start, end));
  return blocks;
}
