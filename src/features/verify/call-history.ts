import {
  type CallPart,
  callsOf,
  type Evidence,
  findRun,
  inputOf,
  type JournalEntry,
  type JournalEvent,
  type Run,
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
  /** The pictures that it kept or showed. */
  readonly pictures: readonly { readonly name: string }[];
  /** It came from an imported file. */
  readonly isImported: boolean;
}

/** Every finished call of a run and its children, in the order in which they ended. */
export function historyOf(entries: readonly JournalEntry[], importedSeq = 0): Action[] {
  const actions: Action[] = [];
  const childCalls = new Map<number, readonly CallPart[]>();
  const imported = new Set(entries.filter(({ seq }) => seq <= importedSeq).map(({ event }) => event));
  let isImported = false;
  function add(step: number, event: JournalEvent, calls: readonly CallPart[], hadChild = false): void {
    const call = event.type === 'tool.finished' && calls[event.index];
    if (!call) return;
    const { observation, files = [], evidence, pictures = [] } = event;
    // A child's changes are in the history already, each in its place.
    const byChild = hadChild ? actions.flatMap((action) => (action.step === step ? action.files : [])) : [];
    actions.push({
      step,
      name: call.name,
      input: inputOf(call),
      observation,
      files: files.filter((file) => !byChild.includes(file)),
      evidence,
      pictures,
      isImported,
    });
  }

  replay(entries, (event, { steps, calls }) => {
    isImported = imported.has(event);
    if (event.type === 'decided') childCalls.clear();
    if (event.type === 'tool.finished') add(steps, event, calls, childCalls.has(event.index));
    if (event.type !== 'delegated') return;
    if (event.event.type === 'decided') childCalls.set(event.index, callsOf(event.event.parts));
    add(steps, event.event, childCalls.get(event.index) ?? []);
  });
  return actions;
}

export const actionsOf = async (run: Run): Promise<Action[]> =>
  historyOf(await run.entries(), (await findRun(run.id, run.ctx)).importedSeq);

const BRINGS_FILES = /^git (merge|pull|rebase|checkout|switch|cherry-pick|revert|stash|reset|restore)\b/;
const WRITES_NOTHING =
  /^(git (fetch|status|log|show|branch|diff|add|commit|tag|reflog|init|rev-parse)|cd|ls|cat|head|tail|echo)(\s|$)|^$/;

/** False for a command in which git alone brings files from elsewhere in the history. */
export const isOwnWork = ({ evidence }: Pick<Action, 'evidence'>): boolean =>
  evidence?.kind !== 'command' ||
  /`|[$<]\(|>(?!&\d|\s*\/dev\/null)/.test(evidence.command) ||
  !evidence.command
    // A commit's message may hold any of the marks that part commands.
    .replace(/'[^']*'|"(?:[^"\\]|\\.)*"|\\./gs, '_')
    .split(/(?<!>)&|[|;\n]/)
    .every((part) => BRINGS_FILES.test(part.trim()) || WRITES_NOTHING.test(part.trim()));

/** The last exercise of each name, since one that is corrected keeps its name. */
export function latestExercises(actions: readonly Action[]) {
  const all = actions.flatMap((action) =>
    action.evidence?.kind === 'exercise' ? { ...action, ...action.evidence } : [],
  );
  return [...new Map(all.map((exercise) => [exercise.name, exercise])).values()];
}
