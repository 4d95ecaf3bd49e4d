import {
  type Context,
  CopiedFrom,
  CurrentRun,
  defineService,
  type HealthCheck,
  type Run,
  type RunHooks,
  Runner,
} from 'heddle/pack';
import { editSettings } from '../settings.ts';
import type { CheckedChange, Projects } from './projects.ts';

// What the file tools and the run know of language servers. Nothing more is loaded until a model reads or edits a file.

/** By run, since a child that shares its parent's scope must not be given the errors of its parent's edits. */
const started = new WeakMap<CurrentRun, Promise<Projects>>();

const runServers = defineService('run', (ctx) => {
  const all: Projects[] = [];
  return {
    async start(root: string): Promise<Projects> {
      const projects = new (await import('./projects.ts')).Projects(ctx, root);
      all.push(projects);
      return projects;
    },
    async [Symbol.asyncDispose]() {
      await Promise.allSettled(all.map((projects) => projects[Symbol.asyncDispose]()));
    },
  };
});

async function projectsOf(ctx: Context): Promise<Projects | undefined> {
  const run = ctx.bound(CurrentRun);
  const { workspace, readOnly } = ctx.place;
  // In a copy, programs see the files at another path than the tools do.
  if (!run || workspace === null || readOnly || ctx.guards.readOnly || ctx.bound(CopiedFrom)) return undefined;
  if (!(await ctx.settings(editSettings)).diagnostics) return undefined;
  if (!started.has(run))
    started.set(
      run,
      ctx.require(runServers).then((servers) => servers.start(workspace)),
    );
  return started.get(run);
}

/** Starts a file's server in the background, so that it is ready by the first edit. */
export async function watchFile(ctx: Context, real: string): Promise<void> {
  (await projectsOf(ctx))?.open(real);
}

/** The new errors that are known within a short wait after these changes. Later ones come before a later request. */
export async function checkChanges(ctx: Context, changes: readonly CheckedChange[]): Promise<string | undefined> {
  const projects = await projectsOf(ctx);
  await projects?.check(changes, ctx.signal);
  return projects?.report();
}

/** The run's servers, if it has any, once they know of the files that its commands have changed. */
async function synced({ ctx, state }: Run): Promise<Projects | undefined> {
  const run = ctx.bound(CurrentRun);
  const projects = await (run && started.get(run));
  projects?.follow(state.files);
  return projects;
}

export const diagnosticsHooks: RunHooks = {
  beforeCall: (_call, _permissions, run) => synced(run).then(() => undefined),
  async beforeRequest(run) {
    const text = run.state.phase.kind === 'open' && (await (await synced(run))?.report());
    if (text) run.record({ type: 'noted', about: 'diagnostics', text });
  },
};

export const checkLanguageServers: HealthCheck = async (ctx) => {
  if (!(await ctx.settings(editSettings)).diagnostics) return 'off (edits.diagnostics)';
  if (ctx.place.workspace !== null && (await ctx.require(Runner)).kind !== 'sandbox')
    return 'off, since they run only in the sandbox';
  const { LANGUAGES, findServer } = await import('./servers.ts');
  const found = LANGUAGES.flatMap((language) => {
    const installed = findServer(language, ctx.place.workspace, ctx);
    return installed ? `${installed.server.program} (${language.name})` : [];
  });
  return (
    found.join(', ') || {
      missing: "none found. With one, such as pyright or gopls, the model hears of an edit's errors at once.",
    }
  );
};
