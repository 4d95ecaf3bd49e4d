import * as z from 'zod';
import { defineCommand, failed, nothing, produced } from '../../kernel/index.ts';
import { clip } from '../../text/clip.ts';
import { decode, toLineFeeds } from '../../text/encoding.ts';
import { plural } from '../../text/format.ts';
import { noteRead } from './seen.ts';
import { fileTool, fitting, locate, outputRoom } from './shared.ts';
import { loadTextFile } from './text-file.ts';

interface Page {
  readonly path: string;
  readonly text: string;
  readonly firstLine: number;
  readonly lastLine: number;
  readonly totalLines: number;
}

function show({ text, firstLine, lastLine, totalLines }: Page): string {
  if (firstLine === 1 && lastLine === totalLines) return text;
  const more = lastLine < totalLines ? ` Continue with offset ${lastLine + 1}.` : '';
  return `${text}\n[Lines ${firstLine}-${lastLine} of ${totalLines}.${more}]`;
}

export const readFile = defineCommand({
  ...fileTool,
  name: 'read_file',
  description: 'Read a text file.',
  permissions: ['read'],
  input: z.strictObject({
    path: z.string().min(1),
    offset: z.int().min(0).optional().describe('First line to show, from 1'),
    limit: z.int().min(1).optional().describe('Most lines to show'),
  }),
  paths: ({ path }) => [path],
  async run({ path, offset, limit }, ctx) {
    const { real, shown } = await locate(ctx, path, 'read');
    const { bytes, encoding } = await loadTextFile(real, shown);
    const content = toLineFeeds(await decode(bytes, encoding));
    if (content === '') {
      noteRead(ctx, real, bytes);
      return nothing(`${shown} is empty.`);
    }

    const lines = content.replace(/\n$/, '').split('\n');
    const firstLine = offset || 1;
    if (firstLine > lines.length) {
      return failed(
        'invalid_input',
        `${shown} has ${plural(lines.length, 'line')}, so offset ${offset} is past its end.`,
      );
    }
    noteRead(ctx, real, bytes);
    const room = outputRoom(ctx);
    const wanted = lines.slice(firstLine - 1, limit && firstLine - 1 + limit);
    const count = Math.max(1, fitting(wanted, room));
    const page = wanted.slice(0, count).join('\n');
    const text =
      page.length > room
        ? `${clip(page, room)}\n[This line is too long to show. grep shows the part around a match.]`
        : page;
    return produced<Page>({ path: shown, text, firstLine, lastLine: firstLine + count - 1, totalLines: lines.length });
  },
  observe: show,
  render: show,
  cli: { positional: ['path'] },
});
