import type { Block, Document, DocumentFile } from 'heddle/pack';
import type { FigurePlace } from '../../../../lib/figures.ts';
import { plural } from '../../../../lib/format.ts';
import { type Cell, type Notebook, parseNotebook } from '../../../../lib/notebook/cells.ts';
import { textOf } from '../parsing/text.ts';
import { fault } from '../worker/protocol.ts';
import readMarkdown from './markdown.ts';

async function open({ bytes }: DocumentFile): Promise<Notebook> {
  const notebook = parseNotebook(await textOf(bytes));
  if (notebook) return notebook;
  const advice = 'Resolve any merge conflict in it, or save it again from Jupyter.';
  throw fault('corrupt', `It is not the JSON of a notebook in format 4. ${advice}`);
}

/** A table's rows stay in one block, which is short enough for one passage. */
async function blocksOf({ type, source, outputs }: Cell, file: DocumentFile): Promise<Block[]> {
  const own =
    type === 'markdown' && source
      ? (await readMarkdown({ ...file, bytes: Buffer.from(source) })).blocks.map(({ lines: _, ...block }) => block)
      : [{ text: source }];
  return [...own, ...outputs.map((text) => ({ text }))].filter(({ text }) => text);
}

export default async function readNotebook(file: DocumentFile): Promise<Document> {
  const blocks: Block[] = [];
  for (const [at, cell] of (await open(file)).cells.entries())
    for (const block of await blocksOf(cell, file)) blocks.push({ ...block, cell: at + 1 });
  return { title: blocks.find(({ heading }) => heading === 1)?.text.replace(/^#\s+|\n=+$/g, ''), blocks };
}

export async function picture(file: DocumentFile, place: FigurePlace): Promise<Uint8Array> {
  const { pictures } = await open(file);
  const data = 'picture' in place && pictures[place.picture - 1];
  if (!data) throw fault('unsupported', `It has ${plural(pictures.length, 'picture')}.`);
  return Buffer.from(data, 'base64');
}
