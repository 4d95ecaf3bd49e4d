import { type Context, defineService } from '../../kernel/index.ts';
import type { Compaction } from '../../protocol/index.ts';
import { Journal } from '../../store/journal.ts';
import { apply, replay } from '../fold.ts';
import { openQuestion, type RunState } from '../state.ts';
import { type Entry, entriesOf, historyOf } from './entries.ts';
import { type PromptPrefix, prefixAfter } from './prefix.ts';

/** What a turn takes over from its session. */
export interface EarlierTurns {
  /** In order, from the turn that holds the first message in view. */
  readonly entries: readonly Entry[];
  /** Those turns, oldest first. */
  readonly runIds: readonly string[];
  readonly prefix?: PromptPrefix;
  readonly compaction?: Compaction;
  readonly density?: number;
  readonly described?: RunState['described'];
  readonly previousTurn?: RunState;
}

export const NOTHING_EARLIER: EarlierTurns = { entries: [], runIds: [] };

/** The turns that a host last read, by id and length. Its next turn most often follows the same ones. */
const readTurns = defineService('host', () => ({ last: new Map<string, RunState>() }));

const PAGE = 64;
const UNANSWERED = 'The user sent a new message in place of an answer.';

async function readTurn(id: string, journal: Journal): Promise<RunState> {
  const turn = replay(await journal.read(id));
  const index = openQuestion(turn)?.index;
  if (index === undefined) return turn;
  return apply(turn, { type: 'tool.finished', index, outcome: 'nothing', observation: UNANSWERED });
}

/** Newest first. */
async function* turnsBefore(runId: string | undefined, sessionId: string, ctx: Context) {
  const [journal, cache] = [await ctx.require(Journal), await ctx.require(readTurns)];
  const [known, read] = [cache.last, new Map<string, RunState>()];
  cache.last = read;
  for (let before = runId; ; ) {
    const page = await journal.list({ sessionId, before, limit: PAGE });
    for (const { id, seq } of page) {
      const turn = known.get(`${id} ${seq}`) ?? (await readTurn(id, journal));
      read.set(`${id} ${seq}`, turn);
      yield { id, turn };
    }
    if (page.length < PAGE) return;
    before = page.at(-1)?.id;
  }
}

/** Reads back only as far as the model can see, so a turn costs no more for the turns that were compacted away. */
export async function loadEarlier(
  { runId, isStored }: { runId: string; isStored: boolean },
  state: RunState,
  ctx: Context,
): Promise<EarlierTurns> {
  let { compaction, density } = state;
  const turns: { id: string; turn: RunState }[] = [];
  if (compaction?.from?.runId !== runId) {
    for await (const past of turnsBefore(isStored ? runId : undefined, state.start.sessionId, ctx)) {
      turns.push(past);
      compaction ??= past.turn.compaction;
      density ??= past.turn.density;
      if (compaction?.from?.runId === past.id) break;
    }
  }
  const previousTurn = turns[0]?.turn;
  const entries = turns.reverse().flatMap(({ id, turn }, at) => {
    // A caller that keeps the history passes it each time, so it is taken from the past only if this turn has none.
    const hasHistory = turn.start.imported || (at === 0 && !state.start.history);
    return [...(hasHistory ? historyOf(id, turn) : []), ...(turn.start.imported ? [] : entriesOf(id, turn))];
  });
  return {
    entries: [...entries, ...historyOf(runId, state)],
    runIds: turns.map(({ id }) => id),
    prefix: prefixAfter(turns.flatMap(({ turn }) => turn.prefixEvents)),
    compaction,
    density,
    described: turns.flatMap(({ turn }) => turn.described ?? []),
    previousTurn,
  };
}
