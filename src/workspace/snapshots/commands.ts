import * as z from 'zod';
import { type Context, defineCommand, HeddleError } from '../../kernel/index.ts';
import { columns, plural } from '../../lib/format.ts';
import { inert } from '../../lib/terminal.ts';
import { nothing, notice, produced, warning } from '../../protocol/index.ts';
import { runName } from '../../store/find.ts';
import { describeResult, hasMoved, ignoredFiles, listPaths, type UndoResult } from './undo/result.ts';

const uncertain = () =>
  z
    .boolean()
    .default(false)
    .describe('Include what changed while a background job ran, or after a crash; it may be your own work');

const dryRun = () => z.boolean().default(false).describe('Only show what would change');

const onward = () => z.boolean().default(false).describe('Include every later turn of its session');

async function move(
  direction: 'undo' | 'redo',
  input: { run: string; onward: boolean; dryRun: boolean; to?: number },
  ctx: Context,
): Promise<UndoResult | undefined> {
  if (input.onward && input.to)
    throw new HeddleError('invalid_input', '--to counts the steps of one run, so it cannot go with --onward.');
  const within = input.onward ? await (await import('./later-turns.ts')).withLaterTurns(input.run, ctx) : ctx;
  return (await import('./undo/undo.ts')).undoOrRedo(direction, input, within);
}

function renderStat(files: readonly { path: string; change: string; added: number; removed: number }[]): string {
  const total = (side: 'added' | 'removed') => files.reduce((sum, file) => sum + file[side], 0);
  const rows = files.map(({ path, change, added, removed }) => [inert(path), change, `+${added}`, `-${removed}`]);
  const count = plural(new Set(files.map(({ path }) => path)).size, 'file');
  return `${columns(rows)}\n${count} changed, +${total('added')} -${total('removed')}`;
}

function warnOfUncertain(paths: readonly string[], ctx: Context): void {
  if (paths.length === 0) return;
  const when =
    'These changed while a background job ran or someone else used git, or after a crash, so the run may or may not have changed them';
  ctx.emit(warning(`${when}: ${listPaths(paths)}. Pass --uncertain to include them.`));
}

const exitCode = ({ conflicts, dryRun }: UndoResult) => (conflicts.length > 0 && !dryRun ? 1 : 0);

export const runsDiff = defineCommand({
  name: 'runs diff',
  description: 'Show what a run changed, as a patch.',
  permissions: ['read'],
  surfaces: ['cli', 'http'],
  input: () =>
    z.strictObject({
      run: runName.default('last'),
      all: z
        .boolean()
        .default(false)
        .meta({ description: 'Show what its whole session changed, less what is undone', cliOnly: true }),
      stat: z.boolean().default(false).describe('Only list the files, with the lines added and removed'),
      uncertain: uncertain(),
      ignored: z.boolean().default(false).describe('Include output that git ignores'),
      binary: z.boolean().optional().meta({
        description: 'Include binary and large files whole, for git apply; the default for a queued run',
        negated: 'Only name binary and large files',
      }),
    }),
  async run(input, ctx) {
    const diff = await (await import('./diff.ts')).diffRun(input, ctx);
    warnOfUncertain(diff.uncertain, ctx);
    if (diff.ignored.length > 0)
      ctx.emit(notice(`Not shown: ${ignoredFiles(diff.ignored)}. Pass --ignored to include them.`));
    if (diff.uncovered.length > 0)
      ctx.emit(notice(`Not shown: what changed in ${listPaths(diff.uncovered)}, which is not kept.`));
    const other = diff.ignored.length + diff.uncovered.length > 0 ? 'other ' : '';
    const isEmpty = diff.files.length + diff.uncertain.length === 0;
    const subject = input.all ? 'This session' : `Run ${diff.runId}`;
    return isEmpty ? nothing(`${subject} changed no ${other}files.`) : produced(diff);
  },
  render: ({ patch, stat }) => (stat ? renderStat(stat) : patch.replace(/\n$/, '')),
  cli: { positional: ['run'], verbatim: true },
});

export const runsUndo = defineCommand({
  name: 'runs undo',
  description: "Take a run's changes to files and to git back. What anyone else has changed since is left alone.",
  // What it replaces stays in the snapshots.
  permissions: ['write'],
  input: () =>
    z.strictObject({
      run: runName,
      to: z
        .int()
        .min(0)
        .default(0)
        .meta({ description: 'Keep the changes up to and including this step', valueName: 'step' }),
      keep: z
        .array(z.string().min(1))
        .default([])
        .meta({ description: 'A file or folder to leave as it is', valueName: 'path' }),
      onward: onward(),
      uncertain: uncertain(),
      dryRun: dryRun(),
    }),
  async run(input, ctx) {
    const undone = await move('undo', input, ctx);
    if (!undone) return nothing('This run has no changes that still stand.');
    warnOfUncertain(undone.uncertain, ctx);
    return produced({ ...undone, onward: input.onward || undefined });
  },
  render: (result) => describeResult(result, 'undo'),
  cli: {
    positional: ['run'],
    exitCode: (result) => exitCode(result),
    summary: (result) =>
      !result.dryRun && hasMoved(result)
        ? `To bring that back: heddle runs redo ${result.runId}${result.onward ? ' --onward' : ''}`
        : '',
  },
});

export const runsRedo = defineCommand({
  name: 'runs redo',
  description: 'Bring back what undoing a run replaced. What anyone has changed since is left alone.',
  permissions: ['write'],
  input: () => z.strictObject({ run: runName, onward: onward(), dryRun: dryRun() }),
  async run(input, ctx) {
    const redone = await move('redo', input, ctx);
    return redone ? produced(redone) : nothing('Nothing of this run is undone.');
  },
  render: (result) => describeResult(result, 'redo'),
  cli: { positional: ['run'], exitCode },
});

export const runsRecover = defineCommand({
  name: 'runs recover',
  description: 'List the versions of a file that the snapshots hold, or save one as a new file.',
  permissions: ['read'],
  permissionsFor: ({ version }) => (version ? ['write'] : []),
  input: () =>
    z.strictObject({
      path: z.string().min(1).describe('A file in the workspace, which may be gone'),
      version: z.int().positive().optional().describe('The number of the version to save'),
      out: z
        .string()
        .min(1)
        .optional()
        .meta({ description: 'Where to save it; the default is PATH.vN', valueName: 'file' }),
    }),
  async run(input, ctx) {
    const found = await (await import('./recover.ts')).recover(input, ctx);
    return found
      ? produced(found)
      : nothing(`No run in this workspace has changed ${input.path}, or its snapshots were pruned.`);
  },
  render({ versions, saved }) {
    const rows = versions.map(({ version, at, when, step, runId }) => [
      `${version}`,
      at,
      `${when} step ${step} of run ${runId}`,
    ]);
    return saved ? `Saved as ${saved}` : columns(rows);
  },
  cli: { positional: ['path', 'version'] },
});
