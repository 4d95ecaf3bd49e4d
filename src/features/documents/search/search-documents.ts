import { type Context, type Location, outputLimitOf, remember, type Staleness } from 'heddle/pack';
import { passageKey, showCitable } from '../cite/format.ts';
import { openForQuery } from '../indexing/refresh.ts';
import { locate } from '../location.ts';
import { fitting, outdatedFilter, type Retrieval, retrieve } from './retrieve.ts';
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
const DEFAULT_LIMIT = { person: 10, model: 5 };
const ROOM_FOR_NOTES = 600;

const round = (value: number) => Number(value.toPrecision(5));

const ranksOf = (id: number, stages: Retrieval['stages']): Hit['stages'] =>
  Object.fromEntries(
    stages.flatMap(({ name, ranking = [] }) => {
      const at = ranking.findIndex((scored) => scored.id === id);
      return at === -1 ? [] : [[name, { rank: at + 1, score: round(ranking[at]?.score ?? 0) }]];
    }),
  );

export async function searchDocuments(input: Input, ctx: Context): Promise<SearchResult> {
  const byModel = ctx.caller === 'model';
  const forModel = byModel || ctx.caller === 'mcp';
  const { query, limit = DEFAULT_LIMIT[forModel ? 'model' : 'person'], explain, exact } = input;
  const { index, pipeline, within, ...refreshed } = await openForQuery(input, ctx);
  const outdated = refreshed.isCurrent ? undefined : outdatedFilter(index);
  const asked = { query, limit, within, exact, keep: outdated?.keep };
  const { ranking, stages, notes } = await retrieve(index.store, pipeline, asked, ctx);

  const scores = new Map(ranking.slice(0, limit).map(({ id, score }) => [id, score]));
  const found = await index.citable(await index.store.chunks([...scores.keys()]));
  const snippetOf = snippetPicker(query);
  const room = forModel ? outputLimitOf(ctx) - ROOM_FOR_NOTES : Infinity;
  const hits = fitting(found, room, (passage) => showCitable(passage).length + 2).map((passage): Hit => {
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
    notes: [...refreshed.notes, ...notes, ...(outdated?.notes() ?? []), ...(await index.unservedNotes())],
    ...(byModel && { citable: true }),
    ...(explain && { stages: timed }),
  };
}
