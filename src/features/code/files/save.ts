import { chmodSync, rmSync } from 'node:fs';
import { type Context, HeddleError, secretsFrom } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { plural } from '../../../lib/format.ts';
import { writeAtomically } from '../../../lib/write-file.ts';
import { checkChanges } from '../language-server/diagnostics.ts';
import type { SyntaxProblem } from '../syntax/errors.ts';
import { languageOf } from '../syntax/languages.ts';
import { firstNames, outputRoom, type WorkspaceFile } from '../tool.ts';
import { decodeFile } from './encoding.ts';
import { statIfPresent } from './text-file.ts';

const MAX_ENTRIES_NAMED = 10;
const MAX_ERRORS_SHOWN = 5;
const MAX_EXCERPTS_LENGTH = 4000;

export interface Change extends WorkspaceFile, Pick<SideEffects, 'dropped'> {
  /** Absent for a new file. */
  readonly before?: Buffer;
  /** Absent for a file that is to be deleted. */
  readonly after?: Buffer;
  readonly encoding: string;
  /** Set if only parts were changed: the text that they were changed in. */
  readonly editedFrom?: string;
  /** Of the file that this one was moved from. */
  readonly mode?: number;
}

/** What a change did that may not have been meant. Each is absent if there is nothing to say. */
export interface SideEffects {
  /** The entries whose hidden values the file no longer has. */
  readonly dropped?: readonly string[];
  /** The errors that the change brought. */
  readonly syntaxErrors?: readonly SyntaxProblem[];
  /** For a run's model: the changed lines as they now are, with their numbers. */
  readonly excerpt?: string;
}

export interface Saved {
  /** One for each change. */
  readonly effects: readonly SideEffects[];
  /** For a run's model: the new errors that language servers found, in any file. */
  readonly diagnostics?: string;
}

async function put({ real, shown }: WorkspaceFile, bytes: Buffer | undefined, mode?: number): Promise<void> {
  if (!bytes) return rmSync(real, { force: true });
  await writeAtomically(real, shown, bytes);
  if (mode !== undefined && statIfPresent(real)?.mode !== mode) chmodSync(real, mode);
}

/** If one write fails, those before it are taken back. Deletions come last, since a file put back is not quite the same. */
async function writeAll(changes: readonly Change[]): Promise<void> {
  const done: [Change, mode: number | undefined][] = [];
  try {
    for (const change of changes.toSorted((a, b) => Number(!a.after) - Number(!b.after))) {
      const mode = statIfPresent(change.real)?.mode;
      await put(change, change.after, change.mode);
      done.push([change, mode]);
    }
  } catch (error) {
    if (changes.length === 1) throw error;
    const left: string[] = [];
    for (const [change, mode] of done) await put(change, change.before, mode).catch(() => left.push(change.shown));
    const state = left.length > 0 ? `These could not be put back: ${left.join(', ')}.` : 'No file was changed.';
    throw new HeddleError('write_failed', `${messageOf(error)} ${state}`);
  }
}

async function showChange(before: string, after: string, real: string, room: number, ctx: Context): Promise<string> {
  const secrets = await secretsFrom(ctx);
  const hide = (text: string) => secrets?.hide(text, real) ?? text;
  const cells = /\.ipynb$/i.test(real)
    ? (await import('./notebook/edit.ts')).changedCells(before, after, room, hide)
    : undefined;
  return cells ?? (await import('./excerpt.ts')).excerptOf(before, after, real, room, secrets);
}

async function effectsOf(ctx: Context, change: Change, room: number): Promise<SideEffects> {
  const { real, shown, after, encoding, dropped, editedFrom } = change;
  if (!after) return { ...(dropped && { dropped }) };
  const language = languageOf(shown);
  const checking =
    language && import('../syntax/errors.ts').then((syntax) => syntax.newSyntaxErrors(language, { ...change, after }));
  // The file has been changed, so the call must not read as a failure.
  const syntaxErrors = (await checking?.catch(() => [])) ?? [];
  const edited = ctx.caller === 'model' && editedFrom !== undefined && (await decodeFile(after, real, encoding));
  const excerpt = edited && (await showChange(editedFrom, edited.text, real, room, ctx));
  return { ...(dropped && { dropped }), ...(syntaxErrors.length > 0 && { syntaxErrors }), ...(excerpt && { excerpt }) };
}

/** Makes all the changes or none, and says what came of them. */
export async function save(ctx: Context, changes: readonly Change[]): Promise<Saved> {
  await writeAll(changes);
  for (const { shown } of changes) ctx.emit({ type: 'file.changed', path: shown });
  const room = Math.min(MAX_EXCERPTS_LENGTH, outputRoom(ctx) / 4) / changes.length;
  const effects: SideEffects[] = [];
  for (const change of changes) effects.push(await effectsOf(ctx, change, room));
  const checked = changes.map((change, i) => ({ ...change, hasSyntaxErrors: Boolean(effects[i]?.syntaxErrors) }));
  const diagnostics = await checkChanges(ctx, checked);
  return { effects, ...(diagnostics && { diagnostics }) };
}

export function showSideEffects({ dropped, syntaxErrors: errors, excerpt }: SideEffects): string {
  const lost = dropped
    ? ` This removed or overwrote the hidden values of: ${firstNames(dropped, MAX_ENTRIES_NAMED)}. If that was not meant, tell the user.`
    : '';
  const shown = excerpt ? `${lost}\n${excerpt}` : lost;
  if (!errors) return shown;
  const lines = errors
    .slice(0, MAX_ERRORS_SHOWN)
    .map(({ line, message }) => `\nline ${line}: ${oneLine(message, 200)}`);
  const more = errors.length > MAX_ERRORS_SHOWN ? '\n…' : '';
  return `${shown}\nThe change was made, but it brings ${plural(errors.length, 'new syntax error')} to fix:${lines.join('')}${more}`;
}

export const showDiagnostics = ({ diagnostics }: Pick<Saved, 'diagnostics'>): string =>
  diagnostics ? `\n${diagnostics}` : '';
