import { existsSync, readFileSync, statSync } from 'node:fs';
import { tryRead } from '../../../lib/file-system.ts';
import type { Client, Problem } from './client.ts';
import { type Language, languageIdOf } from './servers.ts';

/** Each is checked again after every edit. */
const MAX_OPEN_FILES = 20;
export const MAX_FILE_BYTES = 1_000_000;

export interface Found extends Problem {
  readonly path: string;
  /** The text of its line, which tells two errors with one message apart when lines have moved. */
  readonly source: string;
}

interface OpenFile {
  text?: string;
  /** Undefined until the server has said. */
  errors?: readonly Found[];
  /** Those of `errors` that an edit brought, and of which the model has not been told. */
  untold: readonly Found[];
  /** The model has been told of its syntax errors, and a server's would only repeat them. */
  isMuted?: boolean;
}

export interface Edited {
  readonly path: string;
  /** Each is undefined where there is no such file. */
  readonly before?: string;
  readonly after?: string;
  readonly hasSyntaxErrors: boolean;
}

export const asText = (bytes: Buffer): string => bytes.toString().replace(/^\uFEFF/, '');

function textOnDisk(path: string): string | undefined {
  const stats = tryRead(() => statSync(path));
  return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? tryRead(() => asText(readFileSync(path))) : undefined;
}

/** The errors of `now` that are left once each of `known` has been paired with one. */
function without(now: readonly Found[], known: readonly Found[]): Found[] {
  const left = [...now];
  const take = (isSame: (error: Found) => boolean) => {
    const at = left.findIndex(isSame);
    return at !== -1 && left.splice(at, 1);
  };
  const moved = known.filter(
    ({ message, source }) => !take((error) => error.message === message && error.source === source),
  );
  for (const { message } of moved) take((error) => error.message === message);
  return left;
}

/** The open files of one server, and which of their errors edits have brought. Its work is queued, and never throws. */
export class Project {
  readonly #client: Promise<Client>;
  readonly #language: Language;
  readonly #files = new Map<string, OpenFile>();
  /** The files that are to be open, with the latest used last. */
  readonly #wanted = new Set<string>();
  readonly #touched = new Set<string>();
  #queue: Promise<void> = Promise.resolve();
  #queued = 0;
  #hasFailed = false;

  constructor(client: Promise<Client>, language: Language) {
    this.#client = client;
    this.#language = language;
  }

  /** Has a file watched from now on. */
  open(path: string): void {
    const isOpen = this.#wanted.has(path);
    this.#want(path);
    if (!isOpen) void this.#update([]);
  }

  /** Notes a change that anything has made on the disk. */
  touch(path: string): void {
    if (!this.#hasFailed && !this.#wanted.has(path)) this.#touched.add(path);
  }

  /** Settles when the errors that these edits brought are known. */
  check(edits: readonly Edited[]): Promise<void> {
    for (const { path } of edits) this.#want(path);
    return this.#update(edits.filter(({ path }) => this.#wanted.has(path)));
  }

  /** The errors that the model has yet to hear of, each once. There are none while they may be out of date. */
  take(): Found[] {
    const latestFirst = [...this.#wanted].reverse().flatMap((path) => this.#files.get(path) ?? []);
    const files = latestFirst.filter(({ untold, isMuted }) => untold.length > 0 && !isMuted);
    if (this.#hasFailed || this.#queued > 0 || files.length === 0) return [];
    if (this.#touched.size > 0 || [...this.#files].some(([path, { text }]) => text !== textOnDisk(path))) {
      void this.#update([]);
      return [];
    }
    const untold = files.flatMap((file) => file.untold);
    for (const file of files) file.untold = [];
    return untold;
  }

  #want(path: string): void {
    this.#wanted.delete(path);
    this.#wanted.add(path);
    for (const oldest of [...this.#wanted].slice(0, -MAX_OPEN_FILES)) this.#wanted.delete(oldest);
  }

  #update(edits: readonly Edited[]): Promise<void> {
    if (this.#hasFailed) return this.#queue;
    // Read now, since by this work's turn the disk may hold later edits.
    const edited = new Map(edits.map(({ path, before }) => [path, before]));
    const before = new Map(
      [...this.#wanted].map((path) => [path, edited.has(path) ? edited.get(path) : textOnDisk(path)]),
    );
    const touched = new Map(
      [...this.#touched].filter((path) => !edited.has(path)).map((path) => [path, existsSync(path)]),
    );
    this.#touched.clear();
    const work = async () => {
      const client = await this.#client;
      for (const path of this.#files.keys())
        if (!before.has(path) && this.#files.delete(path)) await client.close(path);
      await client.announce(touched);
      // The server may have read a file that was not open from the disk, where the edit had already been made.
      const isOutdated = touched.size > 0 || edits.some(({ path }) => !this.#files.has(path));
      await this.#show(client, before, { isEdit: false, isOutdated });
      if (edits.length === 0) return;
      await this.#show(client, new Map(edits.map(({ path, after }) => [path, after])), {
        isEdit: true,
        isOutdated: true,
      });
      for (const { path, hasSyntaxErrors } of edits)
        Object.assign(this.#files.get(path) ?? {}, { isMuted: hasSyntaxErrors });
    };
    this.#queued++;
    this.#queue = this.#queue
      .then(work)
      .catch(() => {
        this.#hasFailed = true;
      })
      .finally(() => this.#queued--);
    return this.#queue;
  }

  /** Gives the server these texts, and learns the errors. Only those that an edit adds count as new. */
  async #show(
    client: Client,
    texts: ReadonlyMap<string, string | undefined>,
    how: { isEdit: boolean; isOutdated: boolean },
  ): Promise<void> {
    let { isOutdated } = how;
    for (const [path, text] of texts) {
      const known = this.#files.get(path);
      if (known && known.text === text) continue;
      if (text === undefined) await client.close(path);
      else await client.setText(path, languageIdOf(this.#language, path) ?? '', text);
      if (known && (known.text === undefined || text === undefined))
        await client.announce(new Map([[path, text !== undefined]]));
      this.#files.set(path, { errors: known?.errors, untold: known?.untold ?? [], text });
      isOutdated ||= known !== undefined;
    }
    for (const [path, file] of this.#files) {
      if (!isOutdated && file.errors) continue;
      const lines = file.text?.split(/\r\n?|\n/);
      const problems = lines ? await client.errorsOf(path) : [];
      const now = problems?.map((problem) => ({ ...problem, path, source: lines?.[problem.line - 1]?.trim() ?? '' }));
      if (!now || !file.errors) file.untold = [];
      else file.untold = without(now, how.isEdit ? without(file.errors, file.untold) : without(now, file.untold));
      file.errors = now;
    }
  }
}
