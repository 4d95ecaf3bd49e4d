import { isDeepStrictEqual } from 'node:util';
import { type Context, messageOf, toFailure } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { formatCount } from '../../lib/format.ts';
import { progressOf } from '../../lib/progress.ts';
import { fullText } from '../../lib/search-text.ts';
import { sum } from '../../lib/statistics.ts';
import { termsOf } from '../../lib/terms.ts';
import { keyOf } from '../search/postings.ts';
import type { Chunk, Collection, NewChunk, NewSource } from '../search-index.ts';
import { batchesOf, type DumpedChunk, type DumpedSource } from '../sqlite/search/dump.ts';
import type { CopyPlan } from './collection-owner.ts';
import type { CollectionCounts } from './report.ts';

export interface LocalCollection {
  readonly name: string;
  readonly path: string;
  readonly chunks: number;
  readonly notes: ReadonlyMap<string, string>;
}

/** Of what could not be copied for one cause, since a whole index may differ. */
const MAX_NAMED = 5;

const contentOf = ({ text, context, where }: DumpedChunk | Chunk<unknown>) => [text, context, where];

const chunksByName = async (target: Collection, names: readonly string[]) =>
  Map.groupBy(names.length > 0 ? await target.chunksOf(names) : [], ({ source }) => source);

/** Adds to a collection in Postgres what it lacks of a local one. Each step looks first, so it can be killed at any. */
export class CollectionCopy {
  readonly #target: Collection;
  readonly #plan: CopyPlan;
  readonly #skippedRuns: Set<string>;
  readonly #counts: CollectionCounts;
  /** What could not be copied, by cause. */
  readonly #omitted = new Map<string, string[]>();
  #takesVectors = true;

  constructor(target: Collection, plan: CopyPlan, skippedRuns: Set<string>) {
    this.#target = target;
    this.#plan = plan;
    this.#skippedRuns = skippedRuns;
    this.#counts = { label: plan.label, noun: plan.noun, added: 0, present: 0, vectors: 0 };
  }

  async from(local: LocalCollection, ctx: Context): Promise<{ counts: CollectionCounts; leftOut: string[] }> {
    await this.#copyNotes(local.notes);
    const advance = progressOf(ctx, 'Copying', { count: local.chunks, noun: 'passage' });
    for await (const { sources, embedder } of this.#read(local.path)) {
      const agreed = await this.#copySources(sources);
      if (embedder && this.#takesVectors) await this.#copyVectors(agreed, embedder);
      advance(sum(sources, ({ chunks }) => chunks.length));
    }
    const leftOut = Array.from(this.#omitted, ([cause, names]) => {
      const named = names.slice(0, MAX_NAMED).map((name) => oneLine(name, 200));
      const more = names.length > MAX_NAMED ? ` and ${formatCount(names.length - MAX_NAMED)} more` : '';
      return `${this.#plan.label}: ${named.join(', ')}${more}. ${cause}`.trim();
    });
    return { counts: this.#counts, leftOut };
  }

  /** A fault of the file ends only the reading. One of Postgres is thrown in the consumer, and ends the copy. */
  async *#read(path: string) {
    try {
      yield* batchesOf(path);
    } catch (error) {
      this.#omit('all that could not be read', messageOf(error), this.#plan.remedy);
    }
  }

  #omit(name: string, problem: string, remedy = ''): void {
    const cause = `${problem} ${remedy}`;
    if (!this.#omitted.get(cause)?.push(name)) this.#omitted.set(cause, [name]);
  }

  async #copyNotes(notes: ReadonlyMap<string, string>): Promise<void> {
    const there = await this.#target.notes('');
    for (const note of notes) {
      const [key, value] = (this.#plan.into ? this.#plan.into.note(...note) : note) ?? [];
      if (key === undefined) continue;
      if (!there.has(key)) await this.#target.setNote(key, value);
      else if (there.get(key) !== value) this.#omit(`the note "${key}"`, 'Postgres has another, which was kept.');
    }
  }

  /** Gives those that Postgres now has just as they are here, under their names there. */
  async #copySources(given: readonly DumpedSource[]): Promise<DumpedSource[]> {
    const { into, runOf, gist = (facts) => facts } = this.#plan;
    const sources = given.flatMap((source) => {
      if (this.#skippedRuns.has(runOf?.(source.name) ?? '')) return [];
      const renamed = into ? into.source(source) : source;
      if (!renamed) this.#omit(source.name, 'A collection holds only what is inside its workspace.');
      return renamed ? { ...source, ...renamed } : [];
    });
    const names = sources.map(({ name }) => name);
    const there = new Map((await this.#target.sources(names)).map(({ name, facts }) => [name, facts]));
    const chunksThere = await chunksByName(this.#target, [...there.keys()]);

    const fresh: Required<NewSource>[] = [];
    const agreed = sources.filter((source) => {
      const { name, facts, chunks } = source;
      if (there.has(name)) {
        const theirs = [gist(there.get(name)), (chunksThere.get(name) ?? []).map(contentOf)];
        if (!isDeepStrictEqual([gist(facts), chunks.map(contentOf)], theirs))
          return this.#leaveOut(name, 'Postgres has another version, which was kept.');
        if (chunks.length > 0) this.#counts.present++;
        return true;
      }
      const termed = this.#withTerms(source);
      if (!termed) return this.#leaveOut(name, 'The keywords could not be worked out again.');
      fresh.push({ name, facts, chunks: termed });
      return true;
    });
    await this.#target.put(fresh);
    this.#counts.added += fresh.filter(({ chunks }) => chunks.length > 0).length;
    return agreed;
  }

  /** Terms are stored as hashes, so each chunk's are picked from its vocabulary. Undefined if one is not there. */
  #withTerms({ name, chunks }: DumpedSource): NewChunk<unknown>[] | undefined {
    const { vocabulary = (chunk) => termsOf(fullText(chunk)) } = this.#plan;
    const termed = chunks.flatMap((chunk) => {
      const known = new Map([...new Set(vocabulary(chunk, name))].map((term) => [keyOf(term), term]));
      const terms = Array.from(chunk.keys, (key) => known.get(key));
      return terms.every((term) => term !== undefined) ? { ...chunk, terms } : [];
    });
    return termed.length === chunks.length ? termed : undefined;
  }

  /** What is made from a run is no loss. The rest of that run's stays out too, so that its owner makes it afresh. */
  #leaveOut(name: string, cause: string): false {
    const run = this.#plan.runOf?.(name);
    if (run === undefined) this.#omit(name, cause, this.#plan.remedy);
    else this.#skippedRuns.add(run);
    return false;
  }

  async #copyVectors(sources: readonly DumpedSource[], embedder: string): Promise<void> {
    const names = sources.filter(({ chunks }) => chunks.some(({ vector }) => vector)).map(({ name }) => name);
    const before = await this.#target.totals(names);
    if (before.embedded === before.chunks) return;
    const there = await chunksByName(this.#target, names);
    const vectors = sources.flatMap(({ name, chunks }) =>
      (there.get(name) ?? []).flatMap(({ id }, i) => {
        const vector = chunks[i]?.vector;
        return vector ? { id, vector } : [];
      }),
    );
    try {
      await this.#target.putVectors(embedder, vectors);
      this.#counts.vectors += (await this.#target.totals(names)).embedded - before.embedded;
    } catch (error) {
      if (toFailure(error).code !== 'embedder_mismatch') throw error;
      this.#takesVectors = false;
      const cause = `They do not fit those of ${before.embedder}, which Postgres has.`;
      this.#omit(`the vectors of ${embedder}`, cause, this.#plan.remedy);
    }
  }
}
