import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { type Context, HeddleError, Index, openEmbedder } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { realFolder } from '../../../lib/paths.ts';
import { progressOf } from '../../../lib/progress.ts';
import { bootstrap, mean, quantile } from '../../../lib/statistics.ts';
import type { DocumentStore } from '../document-index.ts';
import { CHUNKING, chunkDocument } from '../indexing/chunk.ts';
import { embedMissing } from '../indexing/embed.ts';
import type { Entry } from '../indexing/read-file.ts';
import { findPipeline, type Pipeline } from '../search/pipelines.ts';
import { retrieve } from '../search/retrieve.ts';
import { type JudgedQuery, judgedQueries, recordsOf } from './beir.ts';

const BATCH = 1000;
const DEPTH = 100;

const discounted = (gains: readonly number[]) => gains.reduce((sum, gain, rank) => sum + gain / Math.log2(rank + 2), 0);

/** One query's scores. The gain is the grade itself, as in trec_eval. */
function scoreRanking(ranked: readonly string[], relevant: ReadonlyMap<string, number>) {
  const gains = ranked.map((id) => relevant.get(id) ?? 0);
  const ideal = [...relevant.values()].sort((a, b) => b - a);
  const recallAt = (depth: number) => gains.slice(0, depth).filter(Boolean).length / relevant.size;
  return {
    ndcg10: discounted(gains.slice(0, 10)) / discounted(ideal.slice(0, 10)),
    recall10: recallAt(10),
    recall100: recallAt(100),
  };
}

/** Indexes the corpus as `index` would a folder of files, each with its title as a heading. */
async function indexCorpus(folder: string, store: DocumentStore, ctx: Context): Promise<number> {
  const known = new Map((await store.sources()).map(({ name, facts }) => [name, facts.hash]));
  const seen = new Set<string>();
  const batch: Entry[] = [];
  for await (const { _id: name, title, text } of recordsOf(folder, 'corpus.jsonl')) {
    ctx.signal.throwIfAborted();
    if (seen.has(name)) throw new HeddleError('invalid_input', `corpus.jsonl has the id "${name}" twice.`);
    seen.add(name);
    const facts = { stamp: '', recipe: CHUNKING, hash: hash('sha256', JSON.stringify([CHUNKING, title, text])) };
    if (known.get(name) === facts.hash) continue;
    batch.push({ name, facts, chunks: chunkDocument({ blocks: [{ text: title ?? '', heading: 1 }, { text }] }, '') });
    if (batch.length === BATCH) await store.put(batch.splice(0));
  }
  await store.put(batch);
  await store.remove([...known.keys()].filter((name) => !seen.has(name)));
  return seen.size;
}

async function scorePipeline(pipeline: Pipeline, queries: readonly JudgedQuery[], store: DocumentStore, ctx: Context) {
  const total = { count: queries.length, noun: 'search', nouns: 'searches' };
  const advance = progressOf(ctx, `Scoring ${pipeline.name}`, total);
  const scores = [];
  for (const { id, text, relevant } of queries) {
    await setImmediate(undefined, { signal: ctx.signal });
    const started = performance.now();
    const { ranking, fellShort, notes } = await retrieve(store, pipeline, { query: text, limit: DEPTH }, ctx);
    const ms = performance.now() - started;
    if (fellShort)
      throw new HeddleError('not_ready', `The pipeline ${pipeline.name} cannot be scored. ${notes.join(' ')}`);
    // A document ranks as its best passage does. BEIR leaves out a document that is the query itself.
    const ranked = new Set((await store.chunks(ranking.map((scored) => scored.id))).map(({ source }) => source));
    if (!relevant.has(id)) ranked.delete(id);
    scores.push({ ...scoreRanking([...ranked], relevant), ms });
    advance();
  }
  return scores;
}

async function embedderFor(ctx: Context) {
  try {
    return await openEmbedder(ctx, { fetch: true });
  } catch (error) {
    ctx.signal.throwIfAborted();
    const advice = 'To score keywords alone, set HEDDLE_PIPELINE=keyword and pass --pipeline keyword.';
    throw new HeddleError('not_ready', `${messageOf(error)} ${advice}`);
  }
}

export async function evaluateRetrieval(
  input: { dir: string; split: string; pipeline: readonly string[] },
  ctx: Context,
) {
  const folder = realFolder(resolve(ctx.cwd, input.dir));
  const usual = await findPipeline(undefined, ctx);
  const others = [...new Set(input.pipeline.length > 0 ? input.pipeline : ['keyword', 'vector'])].filter(
    (name) => name !== usual.name,
  );
  const pipelines = [usual, ...(await Promise.all(others.map((name) => findPipeline(name, ctx))))];
  const queries = await judgedQueries(folder, input.split);

  const needsVectors = pipelines.some(({ steps }) => steps.some(({ name }) => name === 'vector'));
  const embedder = needsVectors ? await embedderFor(ctx) : undefined;
  // One index for each embedder, so that comparing two does not embed the corpus again each time.
  const store: DocumentStore = await (await ctx.require(Index)).open(`eval ${folder} ${embedder?.id ?? ''}`);
  const documents = await indexCorpus(folder, store, ctx);
  if (embedder) await embedMissing(store, { reembed: false }, ctx);

  const results = [];
  let baseline: readonly number[] | undefined;
  for (const pipeline of pipelines) {
    const scores = await scorePipeline(pipeline, queries, store, ctx);
    const ndcg = scores.map(({ ndcg10 }) => ndcg10);
    const times = scores.map(({ ms }) => ms);
    const differences = baseline?.map((base, i) => (ndcg[i] ?? 0) - base);
    baseline ??= ndcg;
    results.push({
      pipeline: pipeline.name,
      ndcg10: mean(ndcg),
      recall10: mean(scores.map(({ recall10 }) => recall10)),
      recall100: mean(scores.map(({ recall100 }) => recall100)),
      medianMs: quantile(times, 0.5),
      againstDefault: differences ? { difference: mean(differences), interval: bootstrap(differences) } : null,
    });
  }
  return { documents, queries: queries.length, split: input.split, embedder: embedder?.id ?? null, results };
}
