import { existsSync } from 'node:fs';
import { join } from 'node:path';
import {
  assessReach,
  type Context,
  CurrentRun,
  canRun,
  defineCommand,
  failed,
  nothing,
  produced,
  remember,
  snapshots,
} from 'heddle/pack';
import * as z from 'zod';
import { plural } from '../../../lib/format.ts';

const COMMITTED = 'committed files';

const repositoryOf = ({ place: { workspace } }: Context) =>
  workspace !== null && existsSync(join(workspace, '.git')) ? workspace : undefined;

async function uncommitted(root: string, run: CurrentRun, ctx: Context) {
  const all = await (await ctx.require(snapshots)).changesOf(run.runId);
  // Each path's last change that is in a commit.
  const committed = new Map<string, number>(JSON.parse(run.recall(COMMITTED) ?? '[]'));
  const changes = all.filter((change) => change.root === root && change.id > (committed.get(change.path) ?? 0));
  return { changes, committed };
}

export const commit = defineCommand({
  name: 'commit',
  description: "Commit this run's changes, and nobody else's, to the current branch. Git-ignored files are left out.",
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
      return nothing(['This run has no changes to commit, git-ignored files aside.', ...made.notes].join('\n'));
    for (const { path, id } of changes) if (made.files.includes(path)) committed.set(path, id);
    remember(ctx, COMMITTED, JSON.stringify([...committed]));
    return produced({ ...made, commit: made.commit });
  },
  observe: ({ commit, files, notes }) =>
    [`Committed ${plural(files.length, 'file')} as ${commit.slice(0, 10)}: ${files.join(', ')}`, ...notes].join('\n'),
});
