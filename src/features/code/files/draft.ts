import { type Command, type Context, HeddleError, secretsFrom, vetoOf } from 'heddle/pack';
import { BOM } from '../../../lib/decode.ts';
import { isNotebookName } from '../../../lib/notebook/cells.ts';
import type { WorkspaceFile } from '../tool.ts';
import { applyEdit, type Edit } from './edit/apply.ts';
import { decodeFile, encodeArgument } from './encoding.ts';
import type { EditsFor, Numbers } from './notebook/edit.ts';
import { type Change, type SideEffects, save } from './save.ts';
import { noteEdit, noteWrite } from './stale-files.ts';
import { loadTextFile, statIfPresent, type TextFile } from './text-file.ts';

/** Changes to several files, each made on top of those before it. Nothing is written until all have worked. */
export class Draft {
  readonly #ctx: Context;
  readonly #changes = new Map<string, Change>();
  readonly #edited = new Map<string, TextFile>();
  readonly #cellNumbers = new Map<string, Numbers | undefined>();

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  exists({ real }: WorkspaceFile): boolean {
    return Boolean(this.#changes.has(real) ? this.#changes.get(real)?.after : statIfPresent(real));
  }

  /** The change so far, if there is one. */
  changeOf({ real }: WorkspaceFile): Change | undefined {
    return this.#changes.get(real);
  }

  /** A file as the changes so far have left it. */
  async load(file: WorkspaceFile, encoding?: string): Promise<TextFile> {
    const change = this.#changes.get(file.real);
    if (!change) return loadTextFile(file, encoding);
    const decoded = change.after && (await decodeFile(change.after, file.real, change.encoding));
    if (!change.after || !decoded)
      throw new HeddleError(
        'not_found',
        `${file.shown} is gone, or is no longer text, after the changes before this one.`,
      );
    return { ...file, ...decoded, bytes: change.after, isGuessed: this.#edited.get(file.real)?.isGuessed ?? false };
  }

  set(change: Change): void {
    const earlier = this.#changes.get(change.real);
    const dropped = [...(earlier?.dropped ?? []), ...(change.dropped ?? [])];
    this.#changes.set(change.real, {
      ...change,
      ...(earlier && { before: earlier.before, editedFrom: earlier.editedFrom, mode: change.mode ?? earlier.mode }),
      dropped: dropped.length > 0 ? dropped : undefined,
    });
  }

  async edit(located: WorkspaceFile, edit: Edit, given?: string) {
    const file = await this.load(located, given);
    const inCells = await this.editCells(file, () => [edit]);
    return inCells ?? this.#record(file, await applyEdit(file, edit, await secretsFrom(this.#ctx)));
  }

  /** Undefined for a file that is no notebook. */
  async editCells(file: TextFile, editsFor: EditsFor) {
    if (!isNotebookName(file.real)) return undefined;
    const { editNotebook } = await import('./notebook/edit.ts');
    const edited = await editNotebook(file, editsFor, this.#cellNumbers.get(file.real), await secretsFrom(this.#ctx));
    if (!edited) return undefined;
    this.#cellNumbers.set(file.real, edited.numbers);
    const bytes = await encodeArgument('new', file.hasBom ? BOM + edited.json : edited.json, file);
    return this.#record(file, { ...edited, bytes });
  }

  #record<Edited extends { bytes: Buffer; dropped?: string[] }>(file: TextFile, edited: Edited): Edited {
    const { real, shown, bytes: before, encoding, text: editedFrom } = file;
    this.set({ real, shown, before, after: edited.bytes, encoding, editedFrom, dropped: edited.dropped });
    this.#edited.set(real, file);
    return edited;
  }

  /** Writes the files that now differ, and gives the effects on each by its real path. */
  async save(): Promise<{ effects: Map<string, SideEffects>; diagnostics?: string }> {
    const changes = [...this.#changes.values()].filter(({ before, after }) =>
      before && after ? !before.equals(after) : before !== after,
    );
    const { effects, ...rest } = await save(this.#ctx, changes);
    for (const { real, before, after, editedFrom } of changes) {
      if (after && editedFrom === undefined) noteWrite(this.#ctx, real, after);
      else if (after && before) await noteEdit(this.#ctx, real, before, after);
    }
    return { effects: new Map(changes.map(({ real }, i) => [real, effects[i] ?? {}])), ...rest };
  }
}

/** Has the vetoes judge one part of a call as a call of its own. A rule that reads an edit's `path` then holds for every part. */
export async function vetPart(
  partOf: string,
  command: Command,
  input: Record<string, unknown>,
  ctx: Context,
): Promise<void> {
  if (ctx.caller === 'model' && ctx.guards.withheld?.includes(command.name))
    throw new HeddleError('forbidden', `It needs ${command.name}, which is not among this run's tools.`);
  const veto = await vetoOf({ command, input, permissions: command.permissions, partOf }, ctx);
  if (veto) throw new HeddleError(veto.code, veto.reason);
}

/** Runs one part of a call, and says in its error which part it was. */
export async function inPart<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof HeddleError)) throw error;
    throw new HeddleError(error.code, `${name} failed, so no file was changed. ${error.message}`);
  }
}
