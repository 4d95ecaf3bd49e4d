import type { Taken } from '../protocol/index.ts';
import type { EventOf, RunState } from './state.ts';

const MOVED =
  'The workspace was made again in another folder, with the changes that were stored. What git ignores is gone, and so are installed packages.';

/** Changes are stored between calls, and when a segment ends in good order. So only a crash loses those of an open call. */
const settled = ({ calls }: RunState, isLost: boolean) =>
  calls.map((call) => (call.permissions ? { ...call, leftNoTrace: call.leftNoTrace ?? isLost } : call));

export const handedOver = (state: RunState): RunState => ({ ...state, calls: settled(state, false) });

/** What the model must be told if a queued run goes on after this stop. */
export const lostBy = ({ start, lost }: RunState, { cause }: EventOf<'run.stopped'>): RunState['lost'] =>
  start.queued && cause?.code === 'too_large' ? { ...lost, changes: `Some changes are gone. ${cause.message}` } : lost;

/** The state of a queued run once a worker has taken it. */
export function moved(state: RunState, { workspace, system }: Taken): RunState {
  const { start, memory } = state;
  const before = start.place.workspace;
  const there = { ...state, start: { ...start, system: system ?? start.system, place: { ...start.place, workspace } } };
  if (!workspace || !before || !start.system) return there;
  return {
    ...there,
    // Tools remember files by their real paths.
    memory: Object.fromEntries(
      Object.entries(memory).map(([key, value]) => [key.split(before).join(workspace), value]),
    ),
    calls: settled(state, true),
    lost: state.steps > 0 ? { ...state.lost, workspace: MOVED } : state.lost,
  };
}
