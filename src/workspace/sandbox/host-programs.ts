import type { RunnerProcess, SpawnOptions } from '../runner.ts';
import { SupervisorClient } from './supervisor-client.ts';

export type HostPrograms = (
  options: Required<Pick<SpawnOptions, 'argv' | 'cwd' | 'env' | 'onOutput'>>,
) => Promise<RunnerProcess>;

/** One supervisor for them all. It ends with the last of them, so that it never keeps an embedder's process alive. */
export function createHostPrograms(): HostPrograms {
  let current: { readonly started: Promise<SupervisorClient>; users: number } | undefined;

  return async function start(options) {
    current ??= { started: SupervisorClient.start([], {}), users: 0 };
    const own = current;
    own.users++;
    const retire = () => {
      if (current === own) current = undefined;
    };
    const supervisor = await own.started.catch((error: unknown) => {
      retire();
      throw error;
    });
    if (!supervisor.alive) {
      retire();
      return start(options);
    }

    const program = supervisor.spawn(options, options.cwd);
    let killed: Promise<void> | undefined;
    const kill = () =>
      (killed ??= program.kill().then(() => {
        if (--own.users > 0) return;
        retire();
        return supervisor.stop();
      }));
    void program.exited.then(kill);
    return { ...program, kill };
  };
}
