import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, findProgram } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { HostGit, namesIn } from '../../../lib/git.ts';

/** Every run waits for this before its first request. */
const LIMITS = { seconds: 1, mayFail: true };
const [MAX_CHANGES, MAX_BRANCHES, MAX_COMMITS] = [12, 6, 3];

const OPERATIONS = {
  MERGE_HEAD: 'merge',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
};

/** A folder may have come with its `.git`, and `git status` would run the filters that it names, outside any sandbox. */
function withoutFilters(git: HostGit): HostGit | undefined {
  const { code, text } = git.run(['config', '-z', '--name-only', '--get-regexp', '^filter\\.'], LIMITS);
  if (code > 1 || text.includes('\uFFFD')) return undefined;
  const keys = namesIn(text);
  const blanks = keys.flatMap((key, at) => [
    [`GIT_CONFIG_KEY_${at}`, key],
    [`GIT_CONFIG_VALUE_${at}`, ''],
  ]);
  return git.with({ ...Object.fromEntries(blanks), GIT_CONFIG_COUNT: String(keys.length) });
}

function firstOf(lines: readonly string[], max: number): string[] {
  const more = lines.length > max ? [`and ${lines.length - max} more`] : [];
  return [...lines.slice(0, max).map((line) => line.slice(0, 3) + oneLine(line.slice(3), 100)), ...more];
}

/** The branch, the changes and the latest commits of a workspace that is the top of a repository. */
export function describeGit(root: string, ctx: Context): string | undefined {
  const program = existsSync(join(root, '.git')) && findProgram('git', ctx);
  if (!program) return undefined;
  const env = { GIT_OPTIONAL_LOCKS: '0', GIT_ALLOW_PROTOCOL: 'none', GIT_WORK_TREE: root };
  const git = withoutFilters(new HostGit(program, root, ctx.env).with(env));
  const linesOf = (...args: string[]) => {
    const result = git?.run(args, LIMITS);
    return result?.code === 0 ? result.text.split('\n').filter(Boolean) : undefined;
  };
  const [folder] = linesOf('rev-parse', '--absolute-git-dir') ?? [];
  if (!folder) return undefined;
  const [, operation] = Object.entries(OPERATIONS).find(([name]) => existsSync(join(folder, name))) ?? [];
  const branches = linesOf(
    'for-each-ref',
    '--sort=-committerdate',
    '--format=%(HEAD)%(refname:lstrip=2)',
    'refs/heads',
  );
  const others = branches?.flatMap((line) => (line.startsWith('*') ? [] : oneLine(line, 60))) ?? [];
  const [head, ...changes] = linesOf('status', '--porcelain', '--branch', '--ignore-submodules=all') ?? [];
  const commits = linesOf('rev-list', `-${MAX_COMMITS}`, '--no-commit-header', '--format=%h %s', 'HEAD', '--') ?? [];
  return [
    head ? `${oneLine(head, 150)}${changes.length > 0 ? '' : ' (no changes)'}` : 'Its status was too slow to get.',
    ...firstOf(changes, MAX_CHANGES),
    operation && `A ${operation} is under way.`,
    others.length > 0 && `Other branches: ${firstOf(others, MAX_BRANCHES).join(', ')}`,
    commits.length > 0 && `Latest commits:\n${commits.map((line) => oneLine(line, 80)).join('\n')}`,
  ]
    .filter(Boolean)
    .join('\n');
}
