import { isDeepStrictEqual } from 'node:util';
import { type Context, messageOf, toFailure } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { formatCount } from '../../lib/format.ts';
import { termsOf } from '../../lib/terms.ts';
import { type Chunk, type Collection, fullText, type NewChunk, type Source } from '../search-index.ts';
import { progressOf } from './progress.ts';
import type { CollectionCounts } from './report.ts';
import type { CopyPlan, LocalStore, StoredChunk, StoredSource } from './types.ts';

type Target = Collection<unknown, unknown>;
type File = LocalStore['collections'][number];

/** What could not be copied, by cause. Only the first few of each are kept, since a whole index may differ. */
class Omissions {
  static readonly #MAX_NAMED = 5;
  readonly #byCause = new Map<string, { names: string[]; count: number }>();

  add(cause: string, name: string): void {
    const { names, count } = this.#byCause.get(cause) ?? { names: [], count: 0 };
    this.#byCause.set(cause, {
      names: [...names, oneLine(name, 200)].slice(0, Omissions.#MAX_NAMED),
      count: count + 1,
    });
  }

  describe(label: string): string[] {
    return Array.from(this.#byCause, ([cause, { names, count }]) => {
      const more = count > names.length ? ` and ${formatCount(count - names.length)} more` : '';
      return `${label}: ${names.join(', ')}${more}. ${cause}`.trim();
    });
  }
}

const contentOf = ({ text, context, where }: StoredChunk | Chunk<unknown>) => [text, context, where];

const chunksByName = async (target: Target, names: readonly string[]) =>
  Map.groupBy(names.length > 0 ? await target.chunksOf(names) : [], ({ source }) => source);

/** A fault of the file ends the reading, and is its last part. One of Postgres is its consumer's, and ends the copy. */
async function* partsOf(file: File) {
  try {
    await using stored = await file.open();
    yield { notes: await stored.notes(''), total: (await stored.totals()).chunks };
    for await (const batch of stored.batches()) yield { batch };
  } catch (error) {
    yield { fault: messageOf(error) };
  }
}

/** Adds to a collection in Postgres what it lacks of a local one. Each step looks first, so it can be killed at any. */
export class CollectionCopy {
  readonly #target: Target;
  readonly #plan: CopyPlan;
  readonly #skippedRuns: Set<string>;
  readonly #counts: CollectionCounts;
  readonly #omissions = new Omissions();
  #takesVectors = true;

  constructor(target: Target, plan: CopyPlan, skippedRuns: Set<string>) {
    this.#target = target;
    this.#plan = plan;
    this.#skippedRuns = skippedRuns;
    this.#counts = { label: plan.label, noun: plan.noun, added: 0, present: 0, vectors: 0 };
  }

  async from(file: File, ctx: Context): Promise<{ counts: CollectionCounts; leftOut: string[] }> {
    let advance: ReturnType<typeof progressOf> | undefined;
    for await (const part of partsOf(file)) {
      if (part.notes) {
        await this.#copyNotes(part.notes);
        advance = progressOf(ctx, part.total, 'passage');
      } else if (part.batch) {
        const { sources, embedder } = part.batch;
        const agreed = await this.#copySources(sources);
        if (embedder && this.#takesVectors) await this.#copyVectors(agreed, embedder);
        advance?.(sources.reduce((sum, { chunks }) => sum + chunks.length, 0));
      } else this.#omissions.add(`${part.fault} ${this.#plan.remedy ?? ''}`, 'all that could not be read');
    }
    return { counts: this.#counts, leftOut: this.#omissions.describe(this.#plan.label) };
  }

  async #copyNotes(notes: ReadonlyMap<string, string>): Promise<void> {
    const there = await this.#target.notes('');
    for (const note of notes) {
      const [key, value] = (this.#plan.into ? this.#plan.into.note(...note) : note) ?? [];
      if (key === undefined) continue;
      if (!there.has(key)) await this.#target.setNote(key, value);
      else if (there.get(key) !== value)
        this.#omissions.add('Postgres has another, which was kept.', `the note "${key}"`);
    }
  }

  /** Gives those that Postgres now has just as they are here, under their names there. */
  async #copySources(given: readonly StoredSource[]): Promise<StoredSource[]> {
    const { into, runOf, gist = (facts) => facts } = this.#plan;
    const sources = given.flatMap((source) => {
      if (this.#skippedRuns.has(runOf?.(source.name) ?? '')) return [];
      const renamed = into ? into.source(source) : source;
      if (!renamed) this.#omissions.add('A collection holds only what is inside its workspace.', source.name);
      return renamed ? { ...source, ...renamed } : [];
    });
    const names = sources.map(({ name }) => name);
    const there = new Map((await this.#target.sources(names)).map(({ name, facts }) => [name, facts]));
    const chunksThere = await chunksByName(this.#target, [...there.keys()]);

    const fresh: (Source<unknown> & { chunks: NewChunk<unknown>[] })[] = [];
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

  #withTerms({ name, chunks }: StoredSource): NewChunk<unknown>[] | undefined {
    const { vocabulary = (chunk) => termsOf(fullText(chunk)) } = this.#plan;
    const termed = chunks.flatMap((chunk) => {
      const terms = chunk.termsAmong(vocabulary(chunk, name));
      return terms ? { text: chunk.text, context: chunk.context, where: chunk.where, terms } : [];
    });
    return termed.length === chunks.length ? termed : undefined;
  }

  /** What is made from a run is no loss. The rest of that run's stays out too, so that its owner makes it afresh. */
  #leaveOut(name: string, cause: string): false {
    const run = this.#plan.runOf?.(name);
    if (run === undefined) this.#omissions.add(`${cause} ${this.#plan.remedy ?? ''}`, name);
    else this.#skippedRuns.add(run);
    return false;
  }

  async #copyVectors(sources: readonly StoredSource[], embedder: string): Promise<void> {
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
      this.#omissions.add(`${cause} ${this.#plan.remedy ?? ''}`, `the vectors of ${embedder}`);
    }
  }
}
