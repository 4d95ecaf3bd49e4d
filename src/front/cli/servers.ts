import type { Start } from '../program.ts';
import { divertStdout } from '../stdio.ts';

interface Server {
  /** It takes as long as it needs to stop after a signal. */
  readonly isPatient?: boolean;
  /** Serves until the signal or the end of its input, and gives the exit code. */
  start(start: Start, signal: AbortSignal): Promise<number>;
}

/** A pack's timer may print while the server's code is still loading. */
const onStdio =
  (load: () => Promise<{ serve: Server['start'] }>): Server['start'] =>
  async (...given) => {
    divertStdout();
    return (await load()).serve(...given);
  };

export const SERVERS: ReadonlyMap<string, Server> = new Map<string, Server>([
  ['serve', { start: async (...given) => (await import('../http/main.ts')).serve(...given) }],
  ['mcp', { start: onStdio(() => import('../mcp/main.ts')) }],
  ['acp', { start: onStdio(() => import('../acp/main.ts')) }],
  ['worker', { isPatient: true, start: async (...given) => (await import('../worker.ts')).serve(...given) }],
]);
