import { defineCommand, failed, produced } from 'heddle/pack';
import * as z from 'zod';
import { formatBytes } from '../../../lib/format.ts';
import { WRITING_GROUP } from './write-document.ts';

const show = ({ path, bytes, created }: { path: string; bytes: number; created: boolean }) =>
  `${created ? 'Created' : 'Replaced'} ${path} (${formatBytes(bytes)}).`;

export const writeDocx = defineCommand({
  name: 'write_docx',
  description: 'Create or replace a Word file, from Markdown. Give content or from.',
  permissions: ['write'],
  surfaces: ['model'],
  group: WRITING_GROUP,
  available: (ctx) => ctx.place.workspace !== null,
  input: () =>
    z.strictObject({
      path: z.string().describe('Ends in .docx'),
      content: z.string().optional().describe('Markdown'),
      from: z.string().optional().describe('A Markdown file to convert'),
    }),
  paths: ({ path, from }) => (from ? [path, from] : [path]),
  async run(input, ctx) {
    if (!/\.docx$/i.test(input.path))
      return failed('invalid_input', `${input.path} does not end in .docx. For a text file, use write_file.`);
    if (!input.content === !input.from)
      return failed('invalid_input', 'Give either content, which is Markdown, or from, which names a Markdown file.');
    return produced(await (await import('../writing/save-docx.ts')).saveDocx(input, ctx));
  },
  observe: show,
  render: show,
  cli: { positional: ['path'], stdin: 'content' },
});
