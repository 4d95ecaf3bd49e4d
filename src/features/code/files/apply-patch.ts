import { defineCommand, nothing, produced } from 'heddle/pack';
import * as z from 'zod';
import { isOffered } from './edit-tool.ts';
import type { PatchedFile } from './patch/apply.ts';
import { type Saved, showDiagnostics, showSideEffects } from './save.ts';

export interface Patched extends Pick<Saved, 'diagnostics'> {
  readonly files: readonly PatchedFile[];
}

const VERBS = { add: 'Added', update: 'Updated', delete: 'Deleted' };

const showFile = (file: PatchedFile) =>
  `${file.movedFrom ? `Moved ${file.movedFrom} to` : VERBS[file.action]} ${file.path}.${showSideEffects(file)}`;

const show = (patched: Patched) => patched.files.map(showFile).join('\n') + showDiagnostics(patched);

const parse = async (patch: string) => (await import('./patch/parse.ts')).parsePatch(patch);

export const applyPatch = defineCommand({
  name: 'apply_patch',
  description: [
    'Change files, all or none. Shows the result.',
    '*** Begin Patch',
    '*** Update File: PATH',
    '*** Move to: PATH (optional)',
    '@@ a line above (optional)',
    ' context',
    '-old',
    '+new',
    '*** Add File: PATH',
    '+line',
    '*** Delete File: PATH',
    '*** End Patch',
  ].join('\n'),
  permissions: ['write'],
  surfaces: ['model'],
  available: (ctx) => isOffered('apply_patch', ctx),
  input: () => z.strictObject({ input: z.string().min(1).describe('The whole patch') }),
  async paths({ input }) {
    // A patch that cannot be read touches nothing, and `run` says why.
    const operations = await parse(input).catch(() => []);
    return [...new Set(operations.flatMap(({ path, moveTo }) => (moveTo ? [path, moveTo] : path)))];
  },
  async run({ input }, ctx) {
    const patched = await (await import('./patch/apply.ts')).applyOperations(await parse(input), ctx);
    return patched.files.length > 0 ? produced<Patched>(patched) : nothing('The patch leaves every file as it is.');
  },
  observe: show,
  render: show,
  cli: { positional: ['input'], stdin: 'input' },
});
