import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, canRun, hasSmallModel, projectFiles, Runner, renderPrompt } from 'heddle/pack';

// What the model is told of where it is. Each is a section of its own, so that a later turn is told only what has changed.

const LAYOUT_BYTES = 1500;
const PLATFORMS: Readonly<Record<string, string>> = { linux: 'Linux', darwin: 'macOS', win32: 'Windows' };

type Section = (root: string, ctx: Context) => Promise<string | undefined>;

/** A section tells nothing that the run's tools could not find out. A small model does better with none. */
const section = (tool: string, describe: Section) => async (ctx: Context) => {
  const root = ctx.place.workspace;
  const { tools, withheld } = ctx.guards;
  const isOffered = tools?.includes(tool) !== false && !withheld?.includes(tool);
  return root !== null && isOffered && !(await hasSmallModel(ctx)) ? describe(root, ctx) : undefined;
};

async function platform(_root: string, ctx: Context): Promise<string | undefined> {
  if (!(await canRun(ctx, 'shell'))) return undefined;
  const runner = await ctx.require(Runner);
  if (await runner.problem({ start: false })) return undefined;
  const network = runner.hasNetwork
    ? 'It has the network.'
    : ctx.guards.noNetwork
      ? 'It has no network.'
      : 'Just run a command that needs the network, such as an install: the user is asked about its hosts.';
  const confinement = {
    sandbox: `in a sandbox that has the user's toolchains and git identity but no credentials, and can write only to the workspace and /tmp. ${network}`,
    container: 'in a container.',
    host: "with no sandbox, on the user's own machine.",
  }[runner.kind];
  const system = runner.kind === 'container' ? 'Linux' : (PLATFORMS[process.platform] ?? process.platform);
  return renderPrompt(ctx, 'code.platform', { platform: `${system} ${process.arch}`, confinement });
}

async function layout(root: string, ctx: Context): Promise<string | undefined> {
  const files = await ctx.require(projectFiles);
  if (files.paths.length === 0)
    return readdirSync(root).some((name) => name !== '.git') ? undefined : renderPrompt(ctx, 'code.empty');
  return renderPrompt(ctx, 'code.layout', {
    layout: (await import('./layout.ts')).describeLayout(files, LAYOUT_BYTES),
  });
}

async function git(root: string, ctx: Context): Promise<string | undefined> {
  const state = existsSync(join(root, '.git')) && (await import('./git-state.ts')).describeGit(root, ctx);
  return state ? renderPrompt(ctx, 'code.git', { state }) : undefined;
}

export const PROJECT_SECTIONS = {
  practice: section('shell', (_root, ctx) => renderPrompt(ctx, 'code.practice')),
  platform: section('shell', platform),
  layout: section('list_files', layout),
  git: section('shell', git),
};
