import { type Event, FrontEnd, unlessFailed } from '../kernel/index.ts';
import { progressFor } from './cli/progress.ts';
import { Screen } from './cli/screen.ts';
import type { Start } from './program.ts';

/** How long the runs get to be handed back after a second signal. */
const LAST_MS = 5000;

/** At the first signal each run goes back to the queue at its next step. At the second, what it is doing is cut short. */
export async function serve({ program, shared, input }: Start, signal: AbortSignal): Promise<number> {
  const screen = new Screen();
  const now = new AbortController();
  function cutShort(): void {
    now.abort();
    setTimeout(() => process.exit(1), LAST_MS).unref();
  }
  signal.addEventListener('abort', () => {
    if (!shared.quiet) screen.say('Stopping. Each run is handed back at its next step, or at once on another signal.');
    for (const name of ['SIGINT', 'SIGTERM']) process.on(name, cutShort);
  });

  const show = progressFor(screen, shared.quiet === true);
  const onEvent = (event: Event) => (shared.json ? screen.print(JSON.stringify(event)) : show(event));
  // Nobody is asked for consent, even at a terminal, and trust is judged for each run.
  await using host = program.open({ workspace: false });
  await using scope = host.scope({ signal: now.signal, onEvent });
  scope.bind(FrontEnd, { stopping: signal });
  unlessFailed(await scope.invoke('worker', input));
  return 0;
}
