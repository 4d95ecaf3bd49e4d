import { defineCommand, failed, produced } from 'heddle/pack';
import * as z from 'zod';
import { formatBytes } from '../../../lib/format.ts';
import type { SavedDocx } from '../writing/save-docx.ts';
import { WRITING_GROUP } from './write-document.ts';

const show = ({ path, bytes, created, holds, notes }: SavedDocx) =>
  [`${created ? 'Created' : 'Replaced'} ${path} (${[formatBytes(bytes), ...holds].join(', ')}).`, ...notes].join('\n');

export const writeDocx = defineCommand({
  name: 'write_docx',
  description: `Create or replace a Word file, from Markdown. Give content or from. It takes tables, [^1] footnotes, \`![caption](a.png)\`, and bar, line or pie charts:
\`\`\`chart
bar: Title
Year | Sales (€m)
2024 | 5.1
\`\`\`
Citations such as [P12: "exact words"], [a.pdf: "exact words"], [shell: "a script's exact output"] and [calc: 5 - 3 = 2] become footnotes and a list of sources. Code then checks every quote and number in the saved file, so you need not read it back. write_file does the same for a .md report.`,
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
