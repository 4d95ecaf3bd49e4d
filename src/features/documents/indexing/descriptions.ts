// What a model has said of figures. It is kept by the picture's content, so that no picture is paid for twice.
import { hash } from 'node:crypto';
import type { Block, Document, Source } from 'heddle/pack';
import { describePlace, type FigurePlace, figureLine, figuresIn } from '../../../lib/figures.ts';
import type { DocumentStore } from '../document-index.ts';
import type { Facts } from '../indexed-file.ts';

/** Starts the key of each description's note. */
export const DESCRIPTION = 'figure ';
/** In place of a picture's key, for one that is not worth describing. */
export const PASSED_OVER = '';

const MARK = 'Described by a model: ';

export const pictureKey = (bytes: Uint8Array): string => hash('sha256', bytes).slice(0, 32);

/** By the picture's key. */
export async function savedDescriptions(store: DocumentStore): Promise<Map<string, string>> {
  const notes = await store.notes(DESCRIPTION);
  return new Map(Array.from(notes, ([key, text]) => [key.slice(DESCRIPTION.length), text]));
}

/** Each place once, by its name, since a page may have several figures. */
export const placesIn = (parts: readonly { readonly text: string }[]): Map<string, FigurePlace> =>
  new Map(parts.flatMap(({ text }) => figuresIn(text)).map(({ place }) => [describePlace(place), place]));

/** Puts each description in the first figure line of its place, or in one after it if that would cut the figure's own words. */
export function withDescriptions(document: Document, byPlace: ReadonlyMap<string, string>): Document {
  if (byPlace.size === 0) return document;
  const waiting = new Map(byPlace);
  const described = (line: string): string => {
    const place = figuresIn(line)[0]?.place;
    const description = place && waiting.get(describePlace(place));
    if (!place || !description) return line;
    waiting.delete(describePlace(place));
    const own = line.slice(figureLine(place).length + 1, -1);
    const both = figureLine(place, `${own && `${own}. `}${MARK}${description}`);
    return both.endsWith(`${description}]`) ? both : `${line}\n${figureLine(place, MARK + description)}`;
  };
  const inBlock = (block: Block): Block => ({ ...block, text: block.text.replace(/^\[.*\]$/gm, described) });
  return { ...document, blocks: document.blocks.map(inBlock) };
}

/** A description tells what its source shows, so it leaves when a person removes the last source that has the picture. */
export async function forgetDescriptions(store: DocumentStore, removed: readonly Source<Facts>[]): Promise<void> {
  const keysOf = (sources: readonly Source<Facts>[]) =>
    new Set(sources.flatMap(({ facts }) => Object.values(facts.pictures ?? {})));
  const keys = keysOf(removed);
  if (keys.size === 0) return;
  const used = keysOf(await store.sources());
  for (const key of keys) if (!used.has(key)) await store.setNote(DESCRIPTION + key, undefined);
}
