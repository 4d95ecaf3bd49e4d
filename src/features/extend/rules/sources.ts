import { existsSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join, relative, resolve, sep } from 'node:path';
import { type Context, defineSettings, frontEndOf, NOWHERE, Workspace } from 'heddle/pack';
import * as z from 'zod';
import { entriesOf } from '../../../lib/file-system.ts';
import { expandHome, gitRoot, isInside, realPath } from '../../../lib/paths.ts';
import { isSecretFile } from '../../../lib/secrets/files.ts';

export const ruleSettings = defineSettings({
  section: 'rules',
  schema: z.strictObject({
    user: z
      .boolean()
      .optional()
      .describe('Give the model the rules in your home folder; by default not in the library, a server or a worker'),
  }),
  env: { HEDDLE_USER_RULES: 'user' },
  needsTrust: (_key, value) => value === true,
});

export const repositoryOf = (workspace: string): string => gitRoot(workspace) ?? workspace;

/** The folders on the way down from `top`, without it, to `bottom`. None if that is not inside it. */
export function foldersBelow(top: string, bottom: string): string[] {
  if (top === bottom || !isInside(top, bottom)) return [];
  const names = relative(top, bottom).split(sep);
  return names.map((_, depth) => join(top, ...names.slice(0, depth + 1)));
}

/** Somewhere that rules are kept, and how far its links and imports may lead. */
export interface RulesSource {
  /** Of each group, the first that has rules counts. A folder stands for all of the Markdown files under it. */
  readonly groups: readonly (readonly string[])[];
  show(path: string): string;
  /** Why a real path may not be read, if so. */
  refusal(real: string): string | undefined;
}

const AGENTS = ['AGENTS.override.md', 'AGENTS.md'];
const PRIVATE = 'it leads to a private path';

/** Git's own files hold the addresses of remotes, which may have tokens in them. */
const holdsSecrets = (real: string) =>
  isSecretFile(real) || /^auth\.json$/i.test(basename(real)) || real.toLowerCase().split(sep).includes('.git');

/** Gives a function from some names to those of a folder's entries that have them, in any letter case. */
function listing(folder: string): (...names: string[]) => string[] {
  const entries = entriesOf(folder).map(({ name }) => name);
  const spellings = (name: string) =>
    entries.filter((entry) => entry.toLowerCase() === name.toLowerCase()).sort((a, b) => +(b === name) - +(a === name));
  return (...names) => names.flatMap(spellings).map((name) => join(folder, name));
}

function claudeGroups(folder: string): string[][] {
  const named = listing(folder);
  return [named('CLAUDE.md'), named('rules')];
}

/** One folder of a repository. */
export function projectSource(folder: string, repository: string, workspace: Workspace): RulesSource {
  const named = listing(folder);
  const groups = [named(...AGENTS, 'CLAUDE.md'), ...named('.claude').flatMap(claudeGroups), named('CLAUDE.local.md')];
  return {
    // What is in .claude belongs to the folder around it.
    groups: basename(folder) === '.claude' ? [named(...AGENTS)] : groups,
    show: workspace.display,
    refusal(real) {
      if (!isInside(repository, real)) return 'it leads outside the repository';
      return workspace.isHidden(real) || holdsSecrets(real) ? PRIVATE : undefined;
    },
  };
}

/** The person's own rules: Codex's, Claude Code's, and last Heddle's. Undefined if there are none to give. */
export async function userSource(ctx: Context): Promise<RulesSource | undefined> {
  if (!((await ctx.settings(ruleSettings)).user ?? frontEndOf(ctx).inPerson)) return undefined;
  const codex = resolve(expandHome(ctx.env.CODEX_HOME || '~/.codex'));
  const claude = resolve(expandHome(ctx.env.CLAUDE_CONFIG_DIR || '~/.claude'));
  const groups = [listing(codex)(...AGENTS), ...claudeGroups(claude), listing(ctx.home)(...AGENTS, 'CLAUDE.md')];
  if (groups.flat().length === 0) return undefined;
  // A run may have no workspace to ask what is hidden.
  await using atHome = ctx.scope({ place: { ...NOWHERE, workspace: homedir() } });
  const { isHidden } = await atHome.require(Workspace);
  const own = [codex, claude, ctx.home].map((folder) => realPath(folder));
  return {
    groups,
    show: (path) => (isInside(homedir(), path) ? join('~', path.slice(homedir().length)) : path),
    refusal(real) {
      // These folders keep keys beside their rules.
      const isPrivate = own.some((folder) => isInside(folder, real))
        ? !/\.md$/i.test(real) && !statSync(real).isDirectory()
        : isHidden(real);
      return isPrivate || holdsSecrets(real) ? PRIVATE : undefined;
    },
  };
}

/** From the repository's root down to the workspace, and on to the folder in which the run started. */
export async function projectSources(cwd: string, ctx: Context): Promise<RulesSource[]> {
  const { workspace: root } = ctx.place;
  if (root === null) return [];
  const workspace = await ctx.require(Workspace);
  const repository = repositoryOf(root);
  const here = existsSync(cwd) ? realpathSync.native(cwd) : root;
  const folders = [repository, ...foldersBelow(repository, root), ...foldersBelow(root, here)];
  return folders.map((folder) => projectSource(folder, repository, workspace));
}
