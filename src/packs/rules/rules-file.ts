import { readdirSync, realpathSync, statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { Workspace, warning } from '../../contracts/index.ts';
import { type Context, isInside, messageOf, systemCode } from '../../kernel/index.ts';
import { head } from '../../text/clip.ts';
import { decodeText } from '../../text/encoding.ts';
import { formatCount } from '../../text/format.ts';

const NAMES = ['AGENTS.md', 'CLAUDE.md'];
const MOST_CHARACTERS = 40_000;
// Enough to pass the limit in any encoding: a line end can take four bytes, and a mark three.
const MOST_BYTES = 4 * (MOST_CHARACTERS + 2);

export interface Rules {
  /** The first line of `text`, which names the file. */
  readonly label: string;
  readonly text: string;
}

/** The paths in a folder that may hold its rules, the preferred one first. */
export function candidatesIn(folder: string): string[] {
  let entries: string[];
  try {
    entries = readdirSync(folder).filter((entry) => /^(agents|claude)\.md$/i.test(entry));
  } catch {
    return []; // A folder that cannot be listed has no rules to give.
  }
  const spellings = (name: string) =>
    entries.filter((entry) => entry.toLowerCase() === name.toLowerCase()).sort((a, b) => +(b === name) - +(a === name));
  return NAMES.flatMap(spellings).map((name) => join(folder, name));
}

async function readStart(path: string, repository: string, workspace: Workspace): Promise<string> {
  const real = realpathSync.native(path);
  if (!isInside(repository, real)) throw new Error('it is a link that leads outside the repository');
  if (workspace.isHidden(real)) throw new Error('it leads to a private path');
  if (!statSync(real).isFile()) throw new Error('it is not a file');
  await using file = await open(real);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(MOST_BYTES));
  const text = await decodeText(buffer.subarray(0, bytesRead));
  if (text === undefined) throw new Error('it is not text');
  return text;
}

/** The first of a folder's candidates that has rules to give. Whatever is left out, the person is warned of. */
export async function readRules(
  candidates: readonly string[],
  repository: string,
  ctx: Context,
): Promise<Rules | undefined> {
  for (const path of candidates) {
    const workspace = await ctx.require(Workspace);
    const shown = workspace.display(path);
    const whole = await readStart(path, repository, workspace).catch((error: unknown) => {
      const cause = systemCode(error) === 'ENOENT' ? 'it is a link to nothing' : messageOf(error);
      ctx.emit(
        warning(`The rules in ${shown} were not read: ${cause}. Make it a readable text file in the repository.`),
      );
      return '';
    });
    if (whole.trim() === '') continue;

    const label = `<rules file=${JSON.stringify(shown)}>`;
    const kept = head(whole, MOST_CHARACTERS);
    const text = `${label}\n${kept}${kept.endsWith('\n') ? '' : '\n'}</rules>`;
    if (kept === whole) return { label, text };
    const cut = `${shown} is over the limit of ${formatCount(MOST_CHARACTERS)} characters, so only its start is given`;
    ctx.emit(warning(`${cut} to the model. Shorten it, or move parts into the folders that they concern.`));
    return { label, text: `${text}\n[${cut}. It goes on at line ${kept.split('\n').length}.]` };
  }
  return undefined;
}
