import {
  type Context,
  findSession,
  HeddleError,
  Journal,
  type RunRecord,
  renderPrompt,
  replay,
  type UndoResult,
  valueIfAny,
} from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { checkForkable, fork } from './fork.ts';
import { leaveNote } from './pending-notes.ts';

const MAX_LIST_LENGTH = 400;

interface RewindInput {
  readonly session: string;
  readonly to?: string;
  readonly only?: 'conversation' | 'files';
  readonly partial: boolean;
}

/** A message of the person's, and the files that its turn changed. */
export interface RewindPoint {
  readonly number: number;
  readonly runId: string;
  readonly message: string;
  readonly files: readonly string[];
}

export interface Rewound {
  readonly to: RewindPoint;
  /** The session that still holds the whole conversation. */
  readonly original: string;
  /** The session to go on in. Null if nothing came before the message, so that the next turn starts a new one. */
  readonly sessionId: string | null;
  readonly undone?: UndoResult;
}

async function pointsOf(turns: readonly RunRecord[], journal: Journal): Promise<RewindPoint[]> {
  const points: RewindPoint[] = [];
  for (const { id } of turns.filter(({ transcript }) => !transcript)) {
    const { start, files } = replay(await journal.read(id));
    points.push({ number: points.length + 1, runId: id, message: start.goal, files });
  }
  return points;
}

function findPoint(name: string, points: readonly RewindPoint[], sessionId: string): RewindPoint {
  const isNumber = /^\d{1,5}$/.test(name);
  const wanted = name.toLowerCase() === 'last' ? points.at(-1)?.runId : name.toLowerCase();
  const [point, other] = points.filter(({ number, runId }) =>
    isNumber ? number === Number(name) : wanted && runId.startsWith(wanted),
  );
  if (point && !other) return point;
  const problem = point ? `"${name}" fits several turns` : `Session ${sessionId} has no turn "${name}"`;
  throw new HeddleError('invalid_input', `${problem}. "heddle sessions rewind ${sessionId}" lists them.`);
}

/** Every turn's changes are in one plan, and none of it is carried out unless all of it can be. */
async function takeFilesBack(run: string, partial: boolean, ctx: Context): Promise<UndoResult | undefined> {
  const undo = async (dryRun: boolean, within: Context) =>
    valueIfAny<UndoResult>(await within.invoke('runs undo', { run, onward: true, dryRun }));
  const plan = await undo(true, ctx.with({ onEvent() {} }));
  if (!plan) return undefined;
  if (plan.conflicts.length === 0 || partial) return undo(false, ctx);
  const paths = oneLine(plan.conflicts.map(({ path, reason }) => `${path} (${reason})`).join(', '), MAX_LIST_LENGTH);
  throw new HeddleError(
    'conflict',
    `Nothing was rewound, because these cannot go all the way back: ${paths}.\nPass --partial to keep those edits and take back the rest.`,
  );
}

/** With no `to`, it gives the messages that one can go back to. */
export async function rewind(
  { session, to: name, only, partial }: RewindInput,
  ctx: Context,
): Promise<Rewound | { sessionId: string; points: RewindPoint[] }> {
  const journal = await ctx.require(Journal);
  const { id, title } = await findSession(session, ctx);
  const turns = (await journal.list({ sessionId: id })).toReversed();
  const points = await pointsOf(turns, journal);
  if (name === undefined) return { sessionId: id, points };

  const to = findPoint(name, points, id);
  const kept = turns.slice(
    0,
    turns.findIndex((turn) => turn.id === to.runId),
  );
  if (only !== 'files') checkForkable(kept);
  // The files go first, since they are what may be refused.
  const undone = only === 'conversation' ? undefined : await takeFilesBack(to.runId, partial, ctx);
  const tell = async (whom: string | null, prompt: string, paths: readonly string[]) => {
    const values = {
      message: oneLine(to.message, 100),
      files: oneLine([...new Set(paths)].join(', '), MAX_LIST_LENGTH),
    };
    if (whom && paths.length > 0) leaveNote(whom, await renderPrompt(ctx, prompt, values), ctx);
  };

  let sessionId: string | null = only === 'files' ? id : null;
  try {
    if (only !== 'files' && kept.length > 0) sessionId = await fork(kept, titleOfFork(title, 'rewound'), ctx);
  } catch (error) {
    if (undone) await ctx.invoke('runs redo', { run: to.runId, onward: true });
    throw error;
  }
  const moved = undone ? [...undone.restored, ...undone.ignored, ...(undone.git.length > 0 ? ['.git'] : [])] : [];
  await tell(id, 'rewind.files', moved);
  const later = points.slice(to.number - 1).flatMap(({ files }) => files);
  const left = only === 'conversation' ? later : (undone?.conflicts.map(({ path }) => path) ?? []);
  if (only !== 'files') await tell(sessionId, 'rewind.conversation', left);
  return { to, original: id, sessionId, undone };
}

export const titleOfFork = (title: string, mark: 'fork' | 'rewound'): string =>
  `${title.replace(/ \((fork|rewound)\)$/, '')} (${mark})`;
