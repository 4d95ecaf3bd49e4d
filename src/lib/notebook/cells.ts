// A Jupyter notebook (nbformat 4) as cells of plain text. This loads nothing heavy, and runs in a reader's worker too.
import { figureLine } from '../figures.ts';
import { toLineFeeds } from '../line-ends.ts';
import { asRecord, joined, outputText } from './outputs.ts';

export const CELL_TYPES = ['code', 'markdown', 'raw'] as const;
export type CellType = (typeof CELL_TYPES)[number];

export interface Cell {
  readonly type: CellType;
  readonly id?: string;
  /** With "\n" for each line end, and none at its end. */
  readonly source: string;
  /** Each is a short text or a figure line. A Markdown cell's are its pictures. */
  readonly outputs: readonly string[];
}

export interface Notebook {
  readonly cells: readonly Cell[];
  /** In base64, in the order of the file. */
  readonly pictures: readonly string[];
  /** Whether its version of the format gives each cell an id. */
  readonly hasIds: boolean;
}

const PICTURE_TYPES = ['image/png', 'image/jpeg', 'image/gif', 'image/webp'];
const MAX_OUTPUTS = 12;
/** A picture that was pasted into a cell's own text. A short one is no burden, and stays. */
export const INLINE_PICTURE = /(?<=data:image\/(?:png|jpeg|gif|webp);base64,)[A-Za-z\d+/=]{200}[A-Za-z\d+/=]*/g;

export const isNotebookName = (path: string): boolean => /\.ipynb$/i.test(path);

/** Jupyter stores a stream in as many pieces as it arrived in. */
function withStreamsJoined(outputs: unknown): Record<string, unknown>[] {
  const all: Record<string, unknown>[] = [];
  for (const output of Array.isArray(outputs) ? outputs.map(asRecord) : []) {
    const last = all.at(-1);
    if (output.output_type === 'stream' && last?.output_type === 'stream' && last.name === output.name)
      last.text = joined(last.text) + joined(output.text);
    else all.push({ ...output });
  }
  return all;
}

function fewest(outputs: readonly string[], figures: ReadonlySet<string>): string[] {
  const texts = outputs.flatMap((output, at) => (figures.has(output) ? [] : at));
  if (texts.length <= MAX_OUTPUTS) return [...outputs];
  const cut = new Set(texts.slice(MAX_OUTPUTS - 1, -1));
  const note = `… (${cut.size} more outputs)`;
  return outputs.flatMap((output, at) => (at === texts[MAX_OUTPUTS - 1] ? note : cut.has(at) ? [] : output));
}

/** Undefined if the text is no notebook, as after a merge that left its conflict markers. */
export function parseNotebook(text: string): Notebook | undefined {
  let file: Record<string, unknown>;
  try {
    file = asRecord(JSON.parse(text));
  } catch {
    return undefined;
  }
  if (!Array.isArray(file.cells)) return undefined;
  const pictures: string[] = [];
  const figures = new Set<string>();
  function figureOf(data: string, words = ''): string {
    const line = figureLine({ picture: pictures.push(data) }, words);
    figures.add(line);
    return line;
  }
  function figureIn(bundle: unknown, words?: string): string | undefined {
    const data = PICTURE_TYPES.map((type) => joined(asRecord(bundle)[type])).find(Boolean);
    return data && figureOf(data, words);
  }

  const cells = file.cells.map(asRecord).map((cell): Cell => {
    const outputs: string[] = [];
    const source = toLineFeeds(joined(cell.source)).replace(INLINE_PICTURE, (data) => {
      outputs.push(figureOf(data));
      return inlineName(data);
    });
    for (const [name, bundle] of Object.entries(asRecord(cell.attachments))) outputs.push(figureIn(bundle, name) ?? '');
    for (const output of withStreamsJoined(cell.outputs)) outputs.push(figureIn(output.data) ?? outputText(output));
    return {
      type: CELL_TYPES.find((type) => type === cell.cell_type) ?? 'raw',
      ...(typeof cell.id === 'string' && { id: cell.id }),
      source: withoutLastLineEnds(source),
      outputs: fewest(outputs.filter(Boolean), figures),
    };
  });
  return { cells, pictures, hasIds: Number(file.nbformat_minor) >= 5 };
}

/** What stands for an inline picture's data in a cell's source. */
export const inlineName = (data: string): string =>
  `…${process.getBuiltinModule('node:zlib').crc32(data).toString(16)}…`;

export function withoutLastLineEnds(text: string): string {
  let end = text.length;
  while (text[end - 1] === '\n') end--;
  return text.slice(0, end);
}
