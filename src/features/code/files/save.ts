import type { Context } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { plural } from '../../../lib/format.ts';
import { writeAtomically } from '../../../lib/write-file.ts';
import type { SyntaxProblem } from '../syntax/errors.ts';
import { languageOf } from '../syntax/languages.ts';
import { firstNames, type WorkspaceFile } from '../tool.ts';

const MAX_ENTRIES_NAMED = 10;
const MAX_ERRORS_SHOWN = 5;

interface Change extends Pick<SideEffects, 'dropped'> {
  /** Absent for a new file. */
  readonly before?: Buffer;
  readonly after: Buffer;
  readonly encoding: string;
}

/** What a change did that may not have been meant. Each is absent if there is nothing to say. */
export interface SideEffects {
  /** The entries whose hidden values the file no longer has. */
  readonly dropped?: readonly string[];
  /** The errors that the change brought. */
  readonly syntaxErrors?: readonly SyntaxProblem[];
}

export async function save(ctx: Context, { real, shown }: WorkspaceFile, change: Change): Promise<SideEffects> {
  await writeAtomically(real, shown, change.after);
  ctx.emit({ type: 'file.changed', path: shown });
  const language = languageOf(shown);
  const checking = language && import('../syntax/errors.ts').then((syntax) => syntax.newSyntaxErrors(language, change));
  // The file has been changed, so the call must not read as a failure.
  const syntaxErrors = (await checking?.catch(() => [])) ?? [];
  return { ...(change.dropped && { dropped: change.dropped }), ...(syntaxErrors.length > 0 && { syntaxErrors }) };
}

export function showSideEffects({ dropped, syntaxErrors: errors }: SideEffects): string {
  const lost = dropped
    ? ` This removed or overwrote the hidden values of: ${firstNames(dropped, MAX_ENTRIES_NAMED)}. If that was not meant, tell the user.`
    : '';
  if (!errors) return lost;
  const lines = errors
    .slice(0, MAX_ERRORS_SHOWN)
    .map(({ line, message }) => `\nline ${line}: ${oneLine(message, 200)}`);
  const more = errors.length > MAX_ERRORS_SHOWN ? '\n…' : '';
  return `${lost}\nThe change was made, but it brings ${plural(errors.length, 'new syntax error')} to fix:${lines.join('')}${more}`;
}
