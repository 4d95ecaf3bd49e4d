// Chooses where a run's commands run: in a sandbox, in the user's container, or on the host.

import { type Context, CurrentRun, defineService, findProgram, type HealthCheck } from '../../kernel/index.ts';
import { warning } from '../../protocol/index.ts';
import { Runner } from '../runner.ts';
import { requireRoot } from '../workspace.ts';
import { NO_SCREEN, UNATTENDED } from './environment.ts';
import type { LocalProcesses, SandboxProgram } from './local-processes.ts';
import { type SandboxSettings, sandboxSettings } from './settings.ts';

/** The program that makes a sandbox on this system, or why there is none. It starts nothing. */
function findSandboxProgram(ctx: Context): SandboxProgram {
  if (process.platform === 'darwin') return { program: '/usr/bin/sandbox-exec' };
  if (process.platform !== 'linux')
    return { problem: 'this system has no sandbox. On Windows, run Heddle inside WSL 2.' };
  const program = findProgram('bwrap', ctx);
  return program
    ? { program }
    : { problem: 'bubblewrap is not installed. Install it, as with: apt-get install bubblewrap' };
}

/** The sandbox or the host. Until a process is wanted, nothing is started or even loaded. */
function localRunner(ctx: Context, settings: SandboxSettings): Runner {
  const isHost = settings.mode === 'none';
  const found = isHost ? {} : findSandboxProgram(ctx);
  let { problem } = found;
  let processes: Promise<LocalProcesses> | undefined;
  const use = () =>
    (processes ??= import('./local-processes.ts').then(
      ({ LocalProcesses }) => new LocalProcesses(ctx, settings, found),
    ));
  let held: readonly string[] = [];
  const hold = async (paths: readonly string[]) => {
    if (paths.length > 0 || held.length > 0) held = await (await use()).hold(paths);
  };
  return {
    kind: isHost ? 'host' : 'sandbox',
    hasNetwork: isHost || (settings.network && !ctx.guards.noNetwork),
    hasReadOnly: !isHost,
    async problem({ start, readOnly }) {
      if (problem || !start) return problem;
      problem = await (await use()).problem({ readOnly });
      if (problem && !readOnly && ctx.bound(CurrentRun))
        ctx.emit(warning(`No command will run without approval, because ${problem}`));
      return problem;
    },
    spawn: async (options) => (await use()).spawn(options),
    connect: async (port) => (await use()).connect(port),
    hold: isHost ? undefined : hold,
    get held() {
      return held;
    },
    isBusy: async () => (await processes)?.isBusy() ?? false,
    stop: async () => (await processes)?.stop(),
  };
}

export async function createRunner(ctx: Context): Promise<Runner & AsyncDisposable> {
  const settings = await ctx.settings(sandboxSettings);
  const workspace = requireRoot(ctx.place);
  const name = /^container:(.+)/.exec(settings.mode)?.[1];
  const commandEnv = { ...UNATTENDED, ...NO_SCREEN };
  const runner = name
    ? (await import('./container/runner.ts')).containerRunner({ name, workspace, env: ctx.env, commandEnv })
    : localRunner(ctx, settings);
  return Object.assign(runner, { [Symbol.asyncDispose]: () => runner.stop() });
}

export const checkSandbox: HealthCheck = async (ctx) => {
  const runner = await ctx.require(Runner);
  const problem = await runner.problem({ start: true });
  if (problem) throw new Error(problem);
  const found = {
    sandbox: 'It starts.',
    container: 'The container answers.',
    host: 'None: commands run on this machine.',
  };
  return found[runner.kind];
};

/** Starts a program that the user configured, on this machine and with no variables but `env`. It may outlast a run, but not Heddle. */
export const hostPrograms = defineService('host', async () =>
  (await import('./host-programs.ts')).createHostPrograms(),
);
