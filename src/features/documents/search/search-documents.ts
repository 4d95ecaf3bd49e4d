import { type Context, type Location, outputLimitOf, remember, type Staleness } from 'heddle/pack';
import { type Citable, citableOf, passageKey } from '../cite/citable.ts';
import { present } from '../cite/show.ts';
import { refresh } from '../indexing/refresh.ts';
import { locate } from '../place.ts';
import { checkIndexed, filterFor, openShelf, unserved } from '../shelf.ts';
import { Outdated } from './outdated.ts';
import { findPipeline } from './pipelines.ts';
import { type Retrieval, retrieve } from './retrieve.ts';
import { snippetPicker } from './snippet.ts';

export interface Hit extends Location {
  /** The passage's number, by which a model cites it. */
  readonly id: number;
  readonly source: string;
  readonly text: string;
  readonly score: number;
  readonly snippet: string;
  /** The title, the headings or the column names that the text stands under. */
  readonly context: string;
  readonly stale?: Staleness;
  /** With `explain`: where each stage that ranked this passage put it. */
  readonly stages?: Readonly<Record<string, { readonly rank: number; readonly score: number }>>;
}

export interface SearchResult {
  readonly hits: readonly Hit[];
  readonly pipeline: string;
  readonly notes: readonly string[];
  /** Set in a run, which keeps the passages so that its citations can be checked. */
  readonly citable?: true;
  /** With `explain`. `ranked` is null for a stage that changed nothing. */
  readonly stages?: readonly { readonly name: string; readonly ms: number; readonly ranked: number | null }[];
}

interface Input {
  readonly query: string;
  readonly limit?: number;
  readonly path?: string;
  readonly pipeline?: string;
  readonly explain?: boolean;
  readonly exact?: boolean;
}

/** A model pays for every passage on each later step, and can search again. */
const USUAL_LIMIT = { person: 10, model: 5 };
const ROOM_FOR_NOTES = 600;

const round = (value: number) => Number(value.toPrecision(5));

const ranksOf = (id: number, stages: Retrieval['stages']): Hit['stages'] =>
  Object.fromEntries(
    stages.flatMap(({ name, ranking = [] }) => {
      const at = ranking.findIndex((scored) => scored.id === id);
      return at === -1 ? [] : [[name, { rank: at + 1, score: round(ranking[at]?.score ?? 0) }]];
    }),
  );

/** A passage that was clipped could not be quoted, so a model gets fewer, whole. */
function fitting(passages: readonly Citable[], ctx: Context): Citable[] {
  let room = outputLimitOf(ctx) - ROOM_FOR_NOTES;
  return passages.filter((passage, index) => {
    room -= present({ ...passage, ...locate(passage) }).length + 2;
    return index === 0 || room >= 0;
  });
}

export async function searchDocuments(input: Input, ctx: Context): Promise<SearchResult> {
  const byModel = ctx.caller === 'model';
  const forModel = byModel || ctx.caller === 'mcp';
  const { query, limit = USUAL_LIMIT[forModel ? 'model' : 'person'], explain, exact } = input;
  const shelf = await openShelf(ctx);
  const pipeline = await findPipeline(input.pipeline, ctx);
  const within = await filterFor(input.path, ctx);
  const refreshed = await refresh(shelf, within, ctx);
  await checkIndexed(input.path, shelf, ctx);
  const outdated = refreshed.isCurrent ? undefined : new Outdated(shelf, ctx);
  const { ranking, stages, notes } = await retrieve(
    shelf,
    pipeline,
    { query, limit, within, exact, sift: outdated?.sift },
    ctx,
  );

  const scores = new Map(ranking.slice(0, limit).map(({ id, score }) => [id, score]));
  const found = await citableOf(await shelf.chunks([...scores.keys()]), shelf, ctx);
  const snippetOf = snippetPicker(query);
  const hits = (forModel ? fitting(found, ctx) : found).map((passage): Hit => {
    const { where: _, ...rest } = passage;
    if (byModel) remember(ctx, passageKey(passage.id), JSON.stringify(passage));
    const score = round(scores.get(passage.id) ?? 0);
    return {
      ...rest,
      score,
      ...locate(passage),
      snippet: snippetOf(passage.text),
      ...(explain && { stages: ranksOf(passage.id, stages) }),
    };
  });
  const timed = stages.map(({ name, ms, ranking }) => ({
    name,
    ms: Number(ms.toFixed(1)),
    ranked: ranking?.length ?? null,
  }));
  return {
    hits,
    pipeline: pipeline.name,
    notes: [...refreshed.notes, ...notes, ...(outdated?.notes ?? []), ...(await unserved(shelf, ctx))],
    ...(byModel && { citable: true }),
    ...(explain && { stages: timed }),
  };
}
