import { defineCommand } from 'heddle/pack';
import * as z from 'zod';
import { show } from './report.ts';

export const codeMap = defineCommand({
  name: 'code_map',
  description:
    'Find where a name is defined or used, or list the imports or the outline of a file. ' +
    'Reads TypeScript, JavaScript, Python, Go, Rust and Java.',
  permissions: ['read'],
  surfaces: ['model', 'mcp', 'http'],
  group: { name: 'code', description: 'definitions, uses, imports and outlines' },
  available: (ctx) => ctx.place.workspace !== null,
  input: () =>
    z.strictObject({
      find: z.enum(['definitions', 'uses', 'imports', 'outline']),
      name: z.string().max(200).optional().describe('For definitions and uses: an exact name, such as parse'),
      path: z.string().optional().describe('The file for imports and outline; otherwise a file or folder to search'),
    }),
  paths: ({ path }) => [path || '.'],
  async run({ find, name, path }, ctx) {
    if (find === 'imports' || find === 'outline') {
      // On the command line, the one word after `outline` arrives as the name.
      return (await import('./describe-file.ts')).describeFile(ctx, find, path || name);
    }
    return (await import('./find-name.ts')).findName(ctx, find, name, path || '.');
  },
  observe: show,
  render: show,
  cli: { positional: ['find', 'name', 'path'] },
});
