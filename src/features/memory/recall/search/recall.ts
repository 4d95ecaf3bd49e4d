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
import { openArchive, type Piece, pagesIn, turnTerm } from '../archive.ts';
import type { RecallInput } from '../commands/recall.ts';
import { catchUp } from '../indexing/catch-up.ts';
import type { Recalled } from '../show.ts';
import { between, spansIn } from './dates.ts';
import { fill } from './fill.ts';
import { filterFor, gather, type Shelf, type Wanted } from './gather.ts';
import { meaningOf } from './meaning.ts';
import { rank } from './rank.ts';

const USUAL_CHARACTERS = 4000;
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
async function shelvesFor(only: string | undefined, ctx: Context): Promise<Shelf[]> {
  const journal = await ctx.require(Journal);
  const sessionId = only ?? ctx.bound(CurrentRun)?.sessionId;
  const turns = sessionId === undefined ? [] : await journal.list({ sessionId });
  const scopes = new Map(turns.map(({ workspace }) => [workspace, sessionId]));
  const { workspace: here } = ctx.place;
  if (only === undefined && (await journal.list({ workspace: here, limit: 1 })).length > 0) scopes.set(here, undefined);

  const shelves: Shelf[] = [];
  for (const [workspace, session] of scopes) {
    const archive = await openArchive(workspace, ctx);
    await catchUp(archive, session, ctx);
    const prefix = pagesIn(session);
    shelves.push({ pages: archive.said, prefix, isSaid: true }, { pages: archive.done, prefix, isSaid: false });
  }
  return shelves;
}

/** The turn or the step whose id the query is: first what was said in it, then what was done. */
async function turnNamed(query: string, shelves: readonly Shelf[], wanted: Wanted): Promise<Piece[]> {
  const terms = [query, query.replace(/^\[?(turn )?|\]$/gi, '')].map(turnTerm);
  const pieces: Piece[][] = [];
  for (const shelf of shelves) {
    const found = await shelf.pages.matching(terms, { limit: Infinity, within: [shelf.prefix] });
    const ids = found.map(({ id }) => id).sort((a, b) => a - b);
    const { allows } = await filterFor(shelf, { ...wanted, runId: undefined });
    pieces.push((await shelf.pages.chunks(ids.slice(0, MAX_PIECES_OF_A_TURN))).filter(allows));
  }
  return pieces.flat();
}

export async function recallPassages(input: RecallInput, ctx: Context): Promise<Outcome<Recalled>> {
  const { query, maxChars = USUAL_CHARACTERS, speaker, since, until } = input;
  const byModel = ctx.caller === 'model';
  const period = between(since, until);
  if (period.from > period.to)
    throw new HeddleError('invalid_input', `"since" (${since}) is after "until" (${until}). Swap them.`);
  if (isRemote(ctx.caller) && ctx.place.workspace === null)
    throw new HeddleError('no_workspace', 'This server has no workspace, and so no sessions of its own to search.');
  const shelves = await shelvesFor(await sessionFor(input, ctx), ctx);
  if (shelves.length === 0) return nothing('There is nothing to recall, because this workspace has no sessions yet.');

  const terms = [...new Set(termsOf(query))].slice(0, MAX_TERMS);
  const wanted = { terms, dates: spansIn(query), period, speaker, runId: ctx.bound(CurrentRun)?.runId };
  const shown = byModel || ctx.caller === 'mcp' ? outputLimitOf(ctx) - ROOM_FOR_NOTES : Infinity;
  const room = { text: maxChars, shown };

  const turn = await turnNamed(query, shelves, wanted);
  // An imported message's id can be a plain number or word, which may as well be meant as that.
  if (turn.length > 0 && !/^(\d+|\p{L}+)$/u.test(query))
    return produced({ ...fill(turn, room, []), embedder: null, notes: [] });

  const { vector, embedder, embedded, notes } = await meaningOf(query, shelves, input.embed === true, ctx);
  if (!byModel) for (const note of notes) ctx.emit(warning(note));
  const gathered = await Promise.all(shelves.map((shelf) => gather(shelf, { ...wanted, vector })));
  const ranked = await rank(gathered, wanted, embedded);
  return produced({ ...fill([...turn, ...ranked], room, terms), embedder, notes });
}
