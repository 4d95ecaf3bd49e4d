// A notebook is edited as the text that read_file shows, and the cells of that text are then written back.
import { HeddleError, type Secrets } from 'heddle/pack';
import { plural } from '../../../../lib/format.ts';
import { toLineFeeds } from '../../../../lib/line-ends.ts';
import { type Notebook, parseNotebook } from '../../../../lib/notebook/cells.ts';
import {
  cellLine,
  parseView,
  showCell,
  showCells,
  startsWithCell,
  type ViewCell,
  viewCells,
} from '../../../../lib/notebook/view.ts';
import { fitting } from '../../tool.ts';
import { applyEdit, type Edit, type Replaced } from '../edit/apply.ts';
import type { TextFile } from '../text-file.ts';
import { EMPTY_NOTEBOOK, type NewCell, withCells } from './json.ts';

/** The number by which a call knows each cell. An insertion does not change it for the call's later edits. */
export type Numbers = readonly (number | undefined)[];

/** Gives the edits to make in a text, each on top of those before it. */
export type EditsFor = (text: string) => readonly Edit[] | Promise<readonly Edit[]>;

const WHOLE_CELL = /^\[Cell ([\w-]+)\]$/;

const invalid = (message: string) => new HeddleError('invalid_input', message);
const isNoMatch = (error: unknown) => error instanceof HeddleError && error.code === 'no_match';
const withoutOutputs = (cells: readonly ViewCell[]) => cells.map((cell) => ({ ...cell, output: '' }));

/** For each new cell, the index of the old one that it is: by its text if that is unchanged, or else by its number. */
function originsOf(before: readonly ViewCell[], after: readonly ViewCell[]): (number | undefined)[] {
  const sameText = (a: ViewCell, b: ViewCell) => a.type === b.type && a.source === b.source;
  const sameNumber = (a: ViewCell, b: ViewCell) => a.number !== undefined && a.number === b.number;
  const origins: (number | undefined)[] = after.map(() => undefined);
  const free = new Map(before.entries());
  for (const tests of [[sameText, sameNumber], [sameText], [sameNumber]])
    for (const [at, cell] of after.entries()) {
      if (origins[at] !== undefined) continue;
      const [from] = [...free].find(([, old]) => tests.every((test) => test(old, cell))) ?? [];
      origins[at] = from;
      free.delete(from ?? -1);
    }
  return origins;
}

/** The JSON for an edited view. `before` is what that view showed. */
function writeBack(json: string, { hasIds }: Notebook, before: readonly ViewCell[], view: string, shown: string) {
  const after = parseView(view);
  if (!after)
    throw invalid(`${shown} would have text outside any cell. Start a cell with [Cell: code] or [Cell: markdown].`);
  const origins = originsOf(before, after);
  const cells = after.map(({ type, source, output }, at): NewCell => {
    const from = origins[at];
    const old = before[from ?? -1];
    const isSame = old?.type === type && old.source === source;
    if (output && !before.some((cell) => cell.output === output))
      throw invalid(
        `What follows [Output] in ${shown} comes from running a cell, and cannot be edited. Change the code above it.`,
      );
    return { from, type, ...(!isSame && { source }), clearsOutputs: type === 'code' && !output && !!old?.output };
  });
  return { json: withCells(json, cells, hasIds), numbers: origins.map((from) => before[from ?? -1]?.number) };
}

/** The index of the cell with this id or number. Number 0 is the place before the first. */
function indexOf(name: string, { cells }: Notebook, view: readonly ViewCell[], shown: string): number {
  const byId = cells.findIndex(({ id }) => id === name);
  const [, prefix, digits] = /^(cell-)?(\d+)$/.exec(name) ?? [];
  const number = Number(digits);
  const byNumber = view.findIndex((cell) => cell.number === number);
  if (byId !== -1 && (prefix || byNumber === -1)) return byId;
  if (number === 0) return prefix && cells.length > 0 ? 0 : -1;
  // Claude Code counts these from 0, and read_file counts from 1.
  if (prefix && number < cells.length)
    throw new HeddleError(
      'ambiguous',
      `"${name}" may be cell ${number} or ${number + 1} of ${shown}. Give just the number that read_file shows.`,
    );
  if (byNumber !== -1) return byNumber;
  throw invalid(`${shown} has no cell ${name}. It has ${plural(cells.length, 'cell')}, numbered from 1.`);
}

/** An edit whose `old` is just "[Cell 3]" replaces that whole cell. In `new`, that same line stands for the cell as it is. */
function wholeCellEdit(
  edit: Edit,
  at: number,
  view: readonly ViewCell[],
  secrets: Secrets | undefined,
  real: string,
): Edit {
  const cell = view[at];
  const linesIn = (text: string) => text.split('\n').length - 1;
  const from = at > 0 ? linesIn(showCells(view.slice(0, at))) + 1 : 0;
  const old = cell ? `${showCell(cell)}\n` : '';
  const lines = toLineFeeds(edit.new).split('\n');
  const isKept = lines.includes(edit.old.trim());
  const own = (secrets?.hide(old, real) ?? old).slice(0, -1);
  let fresh = lines.map((line) => (line === edit.old.trim() ? own : line)).join('\n');
  if (cell && !isKept && fresh)
    fresh = startsWithCell(fresh)
      ? fresh.trimStart().replace(/^\[Cell:/, `[Cell${cell.number ? ` ${cell.number}` : ''}:`)
      : `${cellLine(cell)}\n${fresh}`;
  return { old, new: fresh && `${fresh}\n`, lines: [from, from + linesIn(old)] };
}

/** Undefined if the file is no notebook as it stands, and so is to be edited as text. */
export async function editNotebook(file: TextFile, editsFor: EditsFor, numbers?: Numbers, secrets?: Secrets) {
  const { text: json, shown, real } = file;
  const notebook = parseNotebook(json);
  if (!notebook) return undefined;
  const full = viewCells(notebook.cells).map((cell, at) => (numbers ? { ...cell, number: numbers[at] } : cell));

  async function edited(text: string, view?: readonly ViewCell[]) {
    let result: Replaced & { text: string } = { text, count: 0, tier: 'exact' };
    for (const given of await editsFor(text)) {
      const name = !given.lines && WHOLE_CELL.exec(given.old.trim())?.[1];
      const at = name && view && notebook && indexOf(name, notebook, view, shown);
      const edit = typeof at === 'number' && view ? wholeCellEdit(given, at, view, secrets, real) : given;
      const asFile = { real, shown, text: result.text, bytes: Buffer.from(result.text), encoding: 'utf-8' };
      const { bytes, ...made } = await applyEdit({ ...asFile, hasBom: false, isGuessed: false }, edit, secrets);
      const dropped = [...(result.dropped ?? []), ...(made.dropped ?? [])];
      result = { ...made, text: bytes.toString(), dropped: dropped.length > 0 ? dropped : undefined };
    }
    return result;
  }

  // Sources come first, since a traceback repeats their lines.
  let miss: unknown;
  for (const view of [withoutOutputs(full), full]) {
    try {
      const { text, ...made } = await edited(showCells(view), view);
      return { ...made, ...writeBack(json, notebook, view, text, shown) };
    } catch (error) {
      if (!isNoMatch(error)) throw error;
      miss ??= error;
    }
  }
  // Metadata is not shown, and can be reached only in the JSON itself.
  const { text, ...made } = await edited(json).catch((error: unknown) =>
    Promise.reject(isNoMatch(error) ? miss : error),
  );
  if (!parseNotebook(text))
    throw invalid(`That would break the JSON of ${shown}. Edit its cells as read_file shows them.`);
  return { ...made, json: text, numbers: undefined };
}

/** The notebook's view without outputs, and a function that gives the JSON for a whole new view. */
export function forRewriting(json: string | undefined, shown: string) {
  const base = json !== undefined && parseNotebook(json) ? json : EMPTY_NOTEBOOK;
  const notebook = parseNotebook(base) as Notebook;
  const view = withoutOutputs(viewCells(notebook.cells));
  return {
    view: showCells(view),
    jsonFor(fresh: string): string {
      const cells = withoutOutputs(parseView(toLineFeeds(fresh)) ?? []);
      return writeBack(base, notebook, view, showCells(cells), shown).json;
    },
  };
}

/** The cells that an edit changed, as a read would now show them, in `room` characters. */
export function changedCells(before: string, after: string, room: number, hide: (text: string) => string) {
  const [old, now] = [before, after]
    .map((json) => parseNotebook(json)?.cells)
    .map((cells) => cells && viewCells(cells));
  if (!old || !now) return undefined;
  const textOf = (cell: ViewCell) => showCell({ ...cell, number: undefined });
  const known = new Set(old.map(textOf));
  const lines = hide(showCells(now.filter((cell) => !known.has(textOf(cell)))))
    .trimEnd()
    .split('\n');
  const count = fitting(lines, room);
  const outputs = (cells: readonly ViewCell[]) => cells.filter(({ output }) => output).length;
  const notes = [
    old.length !== now.length && `It now has ${plural(now.length, 'cell')}, numbered anew.`,
    outputs(now) < outputs(old) && 'Stale outputs were cleared.',
  ].filter(Boolean);
  return [
    ...lines.slice(0, count),
    ...(count < lines.length ? ['…'] : []),
    ...(notes.length > 0 ? [`[${notes.join(' ')}]`] : []),
  ]
    .join('\n')
    .trim();
}
