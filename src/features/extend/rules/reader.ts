import { readdirSync, realpathSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { type Context, warning } from 'heddle/pack';
import { head } from '../../../lib/clip.ts';
import { decodeText } from '../../../lib/decode.ts';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { tryRead } from '../../../lib/file-system.ts';
import { formatCount } from '../../../lib/format.ts';
import { expandHome } from '../../../lib/paths.ts';
import type { RulesSource } from './sources.ts';

const MAX_CHARACTERS = 40_000;
// Enough to pass the limit in any encoding: a line end can take four bytes, and a mark three.
const MAX_BYTES = 4 * (MAX_CHARACTERS + 3);
const MAX_CHARACTERS_IN_ALL = 200_000;
const MAX_IMPORT_DEPTH = 5;

export interface Rules {
  /** The start of `text`, which names the file. */
  readonly label: string;
  readonly text: string;
}

const isMarkdown = (path: string) => /\.md$/i.test(path);

const kindOf = (path: string) => tryRead(() => (statSync(path).isDirectory() ? 'folder' : 'file'));

async function readStart(real: string): Promise<string> {
  if (!statSync(real).isFile()) throw new Error('it is not a file');
  await using file = await open(real);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(MAX_BYTES));
  // UTF-8 that was cut inside a character would no longer be valid.
  const end = bytesRead < MAX_BYTES ? bytesRead : buffer.findLastIndex((byte) => byte >> 6 !== 0b10);
  const text = await decodeText(buffer.subarray(0, end));
  if (text === undefined) throw new Error('it is not text');
  return text;
}

/** Reads rules and what they import, each text once. Whatever is left out, the person is warned of. */
export class RulesReader {
  readonly #ctx: Context;
  readonly #texts = new Set<string>();
  readonly #folders = new Set<string>();
  readonly #files = new Set<string>();
  #room = MAX_CHARACTERS_IN_ALL;

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  async read(source: RulesSource): Promise<Rules[]> {
    const found: Rules[] = [];
    for (const group of source.groups) for (const path of group) if (await this.#add(path, [], source, found)) break;
    return found;
  }

  /** Whether the path has rules, which may have been given already. `importers` is the chain that led to it. */
  async #add(path: string, importers: readonly string[], source: RulesSource, found: Rules[]): Promise<boolean> {
    try {
      const real = realpathSync.native(path);
      const refusal = source.refusal(real);
      if (refusal) throw new Error(refusal);
      if (this.#files.has(real) || this.#folders.has(real)) return true;
      if (kindOf(real) === 'folder' && !isMarkdown(path)) {
        this.#folders.add(real);
        const entries = readdirSync(real)
          .sort()
          .map((name) => join(path, name));
        for (const entry of entries)
          if (isMarkdown(entry) || kindOf(entry) === 'folder') await this.#add(entry, [], source, found);
        return true;
      }
      if (importers.length > MAX_IMPORT_DEPTH) throw new Error(`imports go at most ${MAX_IMPORT_DEPTH} deep`);
      const whole = await readStart(real);
      if (whole.trim() === '') return false;
      const kept = head(whole, MAX_CHARACTERS);
      if (!this.#texts.has(kept)) found.push(this.#present(source.show(path), importers.at(-1), kept, kept !== whole));
      this.#files.add(real);
      // A project often keeps a copy of its rules for each tool.
      this.#texts.add(kept);
      const imports = kept.includes('@') ? (await import('./imports.ts')).importsIn(kept) : [];
      for (const named of imports) {
        // In a file that is a link, a path may be meant from either end of it.
        const targets = [real, path].map((from) => resolve(dirname(from), expandHome(named)));
        const target = targets.find((one) => kindOf(one) === 'file') ?? (isMarkdown(named) && targets[0]);
        if (target) await this.#add(target, [...importers, source.show(path)], source, found);
      }
      return true;
    } catch (error) {
      const importer = importers.at(-1);
      const missing = importer ? 'it does not exist' : 'it is a link to nothing';
      const cause = systemCode(error) === 'ENOENT' ? missing : messageOf(error);
      const advice = importer
        ? `Correct the import in ${importer}, or put it in backticks.`
        : 'Replace it, or remove it.';
      this.#ctx.emit(warning(`The rules in ${source.show(path)} were not read: ${cause}. ${advice}`));
      return false;
    }
  }

  #present(shown: string, importer: string | undefined, kept: string, isCut: boolean): Rules {
    const label = `<rules file=${JSON.stringify(shown)}`;
    const from = importer ? ` imported-by=${JSON.stringify(importer)}` : '';
    const text = `${label}${from}>\n${kept}${kept.endsWith('\n') ? '' : '\n'}</rules>`;
    if (text.length > this.#room)
      throw new Error(`all rules together are limited to ${formatCount(MAX_CHARACTERS_IN_ALL)} characters`);
    this.#room -= text.length;
    if (!isCut) return { label, text };
    const cut = `${shown} is over the limit of ${formatCount(MAX_CHARACTERS)} characters, so only its start is given`;
    this.#ctx.emit(warning(`${cut} to the model. Shorten it, or move parts into the folders that they concern.`));
    return { label, text: `${text}\n[${cut}. It goes on at line ${kept.split('\n').length}.]` };
  }
}

export const joinRules = (rules: readonly Rules[]): string => rules.map(({ text }) => text).join('\n\n');
