import {
  type Context,
  CurrentRun,
  findSession,
  HeddleError,
  isRemote,
  Journal,
  nothing,
  type Outcome,
  outputLimitOf,
  produced,
  warning,
} from 'heddle/pack';
import { termsOf } from '../../../../lib/terms.ts';
import { catchUp } from '../indexing.ts';
import type { RecallInput } from '../input.ts';
import type { Recalled } from '../passages.ts';
import { openRecallIndex, type Piece, pagesIn, turnTerm } from '../storage.ts';
import { filterFor, gather, type Query, type Section } from './candidates.ts';
import { meaningOf } from './embeddings.ts';
import { fill } from './fit-budget.ts';
import { between, spansIn } from './query-dates.ts';
import { rank } from './rank.ts';

const DEFAULT_MAX_CHARS = 4000;
const ROOM_FOR_NOTES = 300;
const MAX_TERMS = 100;
const MAX_PIECES_OF_A_TURN = 2000;

/** The one session that is to be searched, if it is not the whole workspace. */
async function sessionFor({ session, thisSession }: RecallInput, ctx: Context): Promise<string | undefined> {
  const run = ctx.bound(CurrentRun);
  if (ctx.caller !== 'model') {
    const name = session ?? (thisSession ? (run?.sessionId ?? 'last') : undefined);
    return name && (await findSession(name, ctx)).id;
  }
  if (session !== undefined)
    throw new HeddleError('invalid_input', 'Leave out "session". To search only this one, set "thisSession".');
  // Runs that have no workspace have nothing in common, and may be those of different people.
  return thisSession || ctx.place.workspace === null ? run?.sessionId : undefined;
}

/** Catches up on all that is to be searched. A session can have turns in several workspaces. */
async function sectionsFor(only: string | undefined, ctx: Context): Promise<Section[]> {
  const journal = await ctx.require(Journal);
  const sessionId = only ?? ctx.bound(CurrentRun)?.sessionId;
  const turns = sessionId === undefined ? [] : await journal.list({ sessionId });
  const scopes = new Map(turns.map(({ workspace }) => [workspace, sessionId]));
  const { workspace: here } = ctx.place;
  if (only === undefined && (await journal.list({ workspace: here, limit: 1 })).length > 0) scopes.set(here, undefined);

  const sections: Section[] = [];
  for (const [workspace, session] of scopes) {
    const index = await openRecallIndex(workspace, ctx);
    await catchUp(index, session, ctx);
    const prefix = pagesIn(session);
    sections.push({ pages: index.said, prefix, isSaid: true }, { pages: index.done, prefix, isSaid: false });
  }
  return sections;
}

/** The turn or the step whose id the query is: first what was said in it, then what was done. */
async function turnNamed(query: string, sections: readonly Section[], wanted: Query): Promise<Piece[]> {
  const terms = [query, query.replace(/^\[?(turn )?|\]$/gi, '')].map(turnTerm);
  const pieces: Piece[][] = [];
  for (const section of sections) {
    const found = await section.pages.matching(terms, { limit: Infinity, within: [section.prefix] });
    const ids = found.map(({ id }) => id).sort((a, b) => a - b);
    const { allows } = await filterFor(section, { ...wanted, runId: undefined });
    pieces.push((await section.pages.chunks(ids.slice(0, MAX_PIECES_OF_A_TURN))).filter(allows));
  }
  return pieces.flat();
}

export async function recallPassages(input: RecallInput, ctx: Context): Promise<Outcome<Recalled>> {
  const { query, maxChars = DEFAULT_MAX_CHARS, speaker, since, until } = input;
  const byModel = ctx.caller === 'model';
  const period = between(since, until);
  if (period.from > period.to)
    throw new HeddleError('invalid_input', `"since" (${since}) is after "until" (${until}). Swap them.`);
  if (isRemote(ctx.caller) && ctx.place.workspace === null)
    throw new HeddleError('no_workspace', 'This server has no workspace, and so no sessions of its own to search.');
  const sections = await sectionsFor(await sessionFor(input, ctx), ctx);
  if (sections.length === 0) return nothing('There is nothing to recall, because this workspace has no sessions yet.');

  const terms = [...new Set(termsOf(query))].slice(0, MAX_TERMS);
  const wanted = { terms, dates: spansIn(query), period, speaker, runId: ctx.bound(CurrentRun)?.runId };
  const shown = byModel || ctx.caller === 'mcp' ? outputLimitOf(ctx) - ROOM_FOR_NOTES : Infinity;
  const room = { text: maxChars, shown };

  const turn = await turnNamed(query, sections, wanted);
  // An imported message's id can be a plain number or word, which may as well be meant as that.
  if (turn.length > 0 && !/^(\d+|\p{L}+)$/u.test(query))
    return produced({ ...fill(turn, room, []), embedder: null, notes: [] });

  const { vector, embedder, embedded, notes } = await meaningOf(query, sections, input.embed === true, ctx);
  if (!byModel) for (const note of notes) ctx.emit(warning(note));
  const gathered = await Promise.all(sections.map((section) => gather(section, { ...wanted, vector })));
  const ranked = await rank(gathered, wanted, embedded);
  return produced({ ...fill([...turn, ...ranked], room, terms), embedder, notes });
}
