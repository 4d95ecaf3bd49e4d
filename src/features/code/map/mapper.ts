import { readFileSync, statSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type Context, HeddleError } from 'heddle/pack';
import { decodeText } from '../../../lib/decode.ts';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { settledStampOf, stampOf } from '../../../lib/file-system.ts';
import { formatBytes } from '../../../lib/format.ts';
import { LANGUAGE_NAMES, languageOf, MAX_SOURCE_BYTES } from '../syntax/languages.ts';
import type { WorkspaceFile } from '../tool.ts';
import { mapCache } from './cache.ts';
import type { FileMap } from './extract.ts';

/** Why one file has no map. A search goes on without it. */
export class Unmappable extends HeddleError {}

/** Does something with a file's real path, or says why it cannot. */
export function withSource<T>(source: WorkspaceFile, use: (path: string) => T): T {
  try {
    return use(source.real);
  } catch (error) {
    const cause = systemCode(error) ?? messageOf(error);
    throw ['ENOENT', 'ENOTDIR'].includes(cause)
      ? new Unmappable('not_found', `${source.shown} does not exist. list_files shows what does.`)
      : new Unmappable('unreadable', `${source.shown} cannot be read (${cause}). Check its permissions.`);
  }
}

export async function textOf(source: WorkspaceFile): Promise<string> {
  const bytes = withSource(source, (path) => readFileSync(path));
  const text = await decodeText(bytes);
  if (text === undefined) throw new Unmappable('binary', `${source.shown} is a binary file. Name a source file.`);
  return text;
}

/** Gives the maps that one lookup needs, from the cache where it can. */
export class Mapper {
  parsed = 0;
  readonly #ctx: Context;

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  async notes(): Promise<string[]> {
    const { problem } = await this.#ctx.require(mapCache);
    return problem ? [`Not cached. ${problem}`] : [];
  }

  /** Given a name, a part that does not hold it may come back empty. */
  async read<P extends keyof FileMap>(source: WorkspaceFile, part: P, name?: string): Promise<FileMap[P]> {
    const { real } = source;
    const stats = withSource(source, (path) => statSync(path));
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
    const cache = await this.#ctx.require(mapCache);
    const cached = cache.get(real, stampOf(stats), part, name);
    if (cached) return cached;

    // Parsing blocks, so a cancellation can only be heard between files.
    await nextTurn();
    this.#ctx.signal.throwIfAborted();
    const settled = settledStampOf(stats);
    const text = await textOf(source);
    const map = await (await import('./extract.ts')).extract(language, text);
    if (!map) throw new Unmappable('too_large', `${source.shown} takes too long to parse. grep can still search it.`);
    this.parsed++;
    if (settled) cache.put(real, settled, map);
    return map[part];
  }
}
