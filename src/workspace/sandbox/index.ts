import { type Context, CurrentRun, defineService, type HealthCheck, HeddleError } from '../../kernel/index.ts';
import { warning } from '../../protocol/index.ts';
import { Runner } from '../runner.ts';
import { findConfiner } from './confiner.ts';
import { NO_SCREEN, UNATTENDED } from './environment.ts';
import type { Machine } from './machine.ts';
import { type SandboxSettings, sandboxSettings } from './settings.ts';

/** The sandbox or the host. Until a process is wanted, nothing is started or even loaded. */
function localRunner(ctx: Context, settings: SandboxSettings): Runner {
  const isHost = settings.mode === 'none';
  let machine: Promise<Machine> | undefined;
  const use = () => (machine ??= import('./machine.ts').then(({ Machine }) => new Machine(ctx, settings)));
  const confiner = isHost ? undefined : findConfiner(ctx);
  let problem = confiner && 'problem' in confiner ? confiner.problem : undefined;
  let held: readonly string[] = [];
  const hold = async (paths: readonly string[]) => {
    if (paths.length > 0 || held.length > 0) held = await (await use()).hold(paths);
  };
  return {
    kind: isHost ? 'host' : 'sandbox',
    hasNetwork: isHost || (settings.network && !ctx.guards.noNetwork),
    async problem({ start }) {
      if (problem || !start) return problem;
      problem = await (await use()).problem();
      if (problem && ctx.bound(CurrentRun))
        ctx.emit(warning(`No command will run without approval, because ${problem}`));
      return problem;
    },
    spawn: async (options) => (await use()).spawn(options),
    connect: async (port) => (await use()).connect(port),
    hold: isHost ? undefined : hold,
    get held() {
      return held;
    },
    isBusy: async () => (await machine)?.isBusy() ?? false,
    stop: async () => (await machine)?.stop(),
  };
}

export async function createRunner(ctx: Context): Promise<Runner & AsyncDisposable> {
  const settings = await ctx.settings(sandboxSettings);
  const { workspace } = ctx.place;
  if (workspace === null) throw new HeddleError('no_workspace', 'There is no workspace. Name one with --workspace.');
  const name = /^container:(.+)/.exec(settings.mode)?.[1];
  const runner = name
    ? (await import('./container.ts')).containerRunner({
        name,
        workspace,
        env: ctx.env,
        commandEnv: { ...UNATTENDED, ...NO_SCREEN },
      })
    : localRunner(ctx, settings);
  return Object.assign(runner, { [Symbol.asyncDispose]: () => runner.stop() });
}

export const checkSandbox: HealthCheck = async (ctx) => {
  const runner = await ctx.require(Runner);
  const problem = await runner.problem({ start: true });
  if (problem) throw new Error(problem);
  return { sandbox: 'It starts.', container: 'The container answers.', host: 'None: commands run on this machine.' }[
    runner.kind
  ];
};

/** Starts a program that the user configured, on this machine and with no variables but `env`. It may outlast a run, but not Heddle. */
export const hostPrograms = defineService('host', async () =>
  (await import('./host-programs.ts')).createHostPrograms(),
);
