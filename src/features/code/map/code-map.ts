import { defineCommand } from 'heddle/pack';
import * as z from 'zod';
import { LANGUAGE_NAMES } from '../syntax/languages.ts';
import { hasWorkspace } from '../tool.ts';
import { show } from './report.ts';

export const codeMap = defineCommand({
  name: 'code_map',
  description: `Find where a name is defined or used, or list the imports or the outline of a file. Reads ${LANGUAGE_NAMES}.`,
  permissions: ['read'],
  surfaces: ['model', 'mcp', 'http'],
  group: { name: 'code', description: 'definitions, uses, imports and outlines' },
  available: hasWorkspace,
  input: () =>
    z.strictObject({
      find: z.enum(['definitions', 'uses', 'imports', 'outline']),
      name: z.string().max(200).optional().describe('For definitions and uses: an exact name, such as parse'),
      path: z.string().optional().describe('The file for imports and outline; otherwise a file or folder to search'),
    }),
  paths: ({ path }) => [path || '.'],
  async run({ find, name, path }, ctx) {
    const { describeFile, findName } = await import('./lookup.ts');
    // On the command line, the one word after `outline` arrives as the name.
    if (find === 'imports' || find === 'outline') return describeFile(ctx, find, path || name);
    return findName(ctx, find, name, path || '.');
  },
  observe: show,
  render: show,
  cli: { positional: ['find', 'name', 'path'] },
});
