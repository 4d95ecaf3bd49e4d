import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  assessReach,
  type Context,
  CurrentRun,
  canRun,
  defineCommand,
  type FileChange,
  failed,
  findProgram,
  Journal,
  nothing,
  produced,
  remember,
  snapshots,
} from 'heddle/pack';
import * as z from 'zod';
import { plural } from '../../../lib/format.ts';
import { HostGit } from '../../../lib/git.ts';

const COMMITTED = 'committed files';

type Mark = readonly [path: string, change: number, commit?: string];

const repositoryOf = ({ place: { workspace } }: Context) =>
  workspace !== null && existsSync(join(workspace, '.git')) ? workspace : undefined;

/** What the session's turns have changed in the workspace, oldest first. */
async function changesOfSession(root: string, { runId, sessionId }: CurrentRun, ctx: Context) {
  const recorded = await ctx.require(snapshots);
  const turns = await (await ctx.require(Journal)).list({ sessionId });
  const changes = new Map<number, FileChange>();
  for (const id of new Set([runId, ...turns.map((turn) => turn.id)]))
    for (const change of await recorded.changesOf(id)) if (change.root === root) changes.set(change.id, change);
  return [...changes.values()].sort((a, b) => a.id - b.id);
}

/** Less those that a call has committed. A file that also has the user's work in it cannot show that by its content. */
async function uncommitted(root: string, run: CurrentRun, ctx: Context) {
  const stored = run.recall(COMMITTED) ?? (await run.recallEarlier?.(COMMITTED));
  const git = new HostGit(findProgram('git', ctx), root, ctx.env);
  const isOnBranch = (id: string) => git.run(['merge-base', '--is-ancestor', id, 'HEAD'], { mayFail: true }).code === 0;
  // Each path's last change that is in a commit. The commit may have been undone since.
  const marks: Mark[] = JSON.parse(stored ?? '[]');
  const present = new Set([...new Set(marks.map(([, , commit]) => commit ?? 'HEAD'))].filter(isOnBranch));
  const committed = marks.filter(([, , commit]) => present.has(commit ?? 'HEAD'));
  const last = new Map(committed.map(([path, id]) => [path, id]));
  const changes = (await changesOfSession(root, run, ctx)).filter(({ id, path }) => id > (last.get(path) ?? 0));
  return { changes, committed };
}

export const commit = defineCommand({
  name: 'commit',
  description:
    "Commit this session's changes to the current branch, leaving out the user's own, even in the same file.",
  permissions: ['write'],
  // The repository's hooks run, so it reaches as far as a shell command does.
  permissionsFor: (_input, ctx) => assessReach(ctx, {}),
  confined: true,
  writesGit: true,
  surfaces: ['model'],
  group: { name: 'git', description: 'commit your changes' },
  available: (ctx) => repositoryOf(ctx) !== undefined && canRun(ctx, 'commit'),
  input: () =>
    z.strictObject({
      message: z.string().trim().min(1).max(20_000),
      include: z
        .array(z.string().min(1))
        .max(2000)
        .optional()
        .describe('The files or folders that your commands changed. Those of the file tools need no naming.'),
    }),
  async paths(_input, ctx) {
    const [root, run] = [repositoryOf(ctx), ctx.bound(CurrentRun)];
    return root && run ? (await uncommitted(root, run, ctx)).changes.map(({ path }) => path) : [];
  },
  async run({ message, include }, ctx) {
    const root = repositoryOf(ctx);
    const run = ctx.bound(CurrentRun);
    if (!root)
      return failed('not_found', 'The workspace is not the top of a git repository, so nothing can be committed.');
    if (!run)
      return failed('invalid_input', "This commits a run's changes, so only a run can call it. Use git itself.");
    const { changes, committed } = await uncommitted(root, run, ctx);
    const { reach } = await assessReach(ctx, {});
    const made = await (await import('./make-commit.ts')).makeCommit(ctx, root, changes, {
      message,
      include,
      reach,
    });
    if (!made.commit)
      return nothing(['This session has no changes to commit, git-ignored files aside.', ...made.notes].join('\n'));
    const last = new Map(changes.filter(({ path }) => made.files.includes(path)).map(({ path, id }) => [path, id]));
    remember(ctx, COMMITTED, JSON.stringify([...committed, ...Array.from(last, (mark) => [...mark, made.commit])]));
    return produced({ ...made, commit: made.commit });
  },
  observe: ({ commit, files, notes }) =>
    [`Committed ${plural(files.length, 'file')} as ${commit.slice(0, 10)}: ${files.join(', ')}`, ...notes].join('\n'),
});
