import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Context } from 'heddle/pack';
import { settledStampOf, stampOf } from '../../../lib/file-system.ts';
import { formatBytes } from '../../../lib/format.ts';
import type { MapCache } from './cache.ts';
import type { FileMap, Part } from './file-map.ts';
import { LANGUAGE_NAMES, languageOf } from './languages/index.ts';
import { MAX_SOURCE_BYTES, type Source, statOf, textOf, Unmappable } from './source.ts';

/** Gives the maps that one lookup needs, from the cache where it can. */
export class Mapper {
  parsed = 0;
  readonly #ctx: Context;
  readonly #cache: MapCache;

  constructor(ctx: Context, cache: MapCache) {
    this.#ctx = ctx;
    this.#cache = cache;
  }

  get notes(): string[] {
    return this.#cache.trouble ? [`Not cached. ${this.#cache.trouble}`] : [];
  }

  /** Given a name, a part that does not hold it may come back empty. */
  async read<P extends Part>(source: Source, part: P, name?: string): Promise<FileMap[P]> {
    const { real } = source;
    const stats = statOf(source);
    if (!stats.isFile()) throw new Unmappable('not_a_file', `${source.shown} is not a file. Name one source file.`);
    const language = languageOf(real);
    if (!language) {
      const problem = `${source.shown} is not in a language that code_map reads (${LANGUAGE_NAMES})`;
      throw new Unmappable('unsupported_language', `${problem}. Use grep or read_file.`);
    }
    if (stats.size > MAX_SOURCE_BYTES) {
      const limit = formatBytes(MAX_SOURCE_BYTES);
      throw new Unmappable('too_large', `${source.shown} is over the limit of ${limit}. grep can still search it.`);
    }
    const cached = this.#cache.get(real, stampOf(stats), part, name);
    if (cached) return cached;

    // Parsing blocks, so a cancellation can only be heard between files.
    await nextTurn();
    this.#ctx.signal.throwIfAborted();
    const settled = settledStampOf(stats);
    const text = await textOf(source);
    const map = await (await import('./extract.ts')).extract(language, text);
    if (!map) throw new Unmappable('too_large', `${source.shown} takes too long to parse. grep can still search it.`);
    this.parsed++;
    if (settled) this.#cache.put(real, stampOf(stats), map);
    return map[part];
  }
}
