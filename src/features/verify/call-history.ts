import {
  type CallPart,
  callsOf,
  type Evidence,
  inputOf,
  type JournalEntry,
  type JournalEvent,
  replay,
} from 'heddle/pack';

/** A call as the journal recorded it. */
export interface Action {
  readonly step: number;
  readonly name: string;
  readonly input: unknown;
  readonly observation: string;
  /** The files that it changed. */
  readonly files: readonly string[];
  readonly evidence?: Evidence;
  /** How many resumes came before it. Anyone may have changed the files while the run was stopped. */
  readonly segment: number;
}

/** Every finished call of a run and its children, in the order in which they ended. */
export function historyOf(entries: readonly JournalEntry[]): { actions: Action[]; segment: number } {
  const actions: Action[] = [];
  const childCalls = new Map<number, readonly CallPart[]>();
  let segment = 0;
  function add(step: number, event: JournalEvent, calls: readonly CallPart[], hadChild = false): void {
    const call = event.type === 'tool.finished' && calls[event.index];
    if (!call) return;
    const { observation, files = [], evidence } = event;
    // A child's changes are in the history already, each in its place.
    actions.push({
      step,
      name: call.name,
      input: inputOf(call),
      observation,
      files: hadChild ? [] : files,
      evidence,
      segment,
    });
  }

  replay(entries, (event, { steps, calls }) => {
    if (event.type === 'run.resumed') segment++;
    if (event.type === 'decided') childCalls.clear();
    if (event.type === 'tool.finished') add(steps, event, calls, childCalls.has(event.index));
    if (event.type !== 'delegated') return;
    if (event.event.type === 'decided') childCalls.set(event.index, callsOf(event.event.parts));
    add(steps, event.event, childCalls.get(event.index) ?? []);
  });
  return { actions, segment };
}

/** The last exercise of each name, since one that is corrected keeps its name. */
export function latestExercises(actions: readonly Action[]) {
  const all = actions.flatMap((action) =>
    action.evidence?.kind === 'exercise' ? { ...action, ...action.evidence } : [],
  );
  return [...new Map(all.map((exercise) => [exercise.name, exercise])).values()];
}
