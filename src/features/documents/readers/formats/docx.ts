import type { Block, Document, DocumentFile } from 'heddle/pack';
import { openPackage, runText } from '../parsing/office.ts';
import { tableBlocks } from '../parsing/table.ts';
import { child, findAll, type Xml } from '../parsing/xml.ts';

type Styles = ReadonlyMap<string | undefined, Xml>;

const MAX_SPANNED = 63;
const BODY_OUTLINE_LEVEL = 9;

const valueAt = (element: Xml | undefined, ...path: string[]) => child(element, ...path)?.attributes.val;

/** A style's id is in the author's language, but the names of the built-in ones are always in English. */
function headingOf(paragraph: Xml, styles: Styles): number | undefined {
  const seen = new Set<Xml>();
  let source: Xml | undefined = paragraph;
  while (source && !seen.has(source)) {
    seen.add(source);
    const outline = valueAt(source, 'pPr', 'outlineLvl');
    if (outline) return Number(outline) < BODY_OUTLINE_LEVEL ? Number(outline) + 1 : undefined;
    const named = /^(?:title|heading (\d))$/i.exec(valueAt(source, 'name') ?? '');
    if (named) return Number(named[1] ?? 1);
    source = styles.get(valueAt(source, 'pPr', 'pStyle') ?? valueAt(source, 'basedOn'));
  }
  return undefined;
}

const flattened = (element: Xml, styles: Styles) =>
  blocksOf(element, styles)
    .map(({ text }) => text.replace(/\s+/g, ' '))
    .join(' ');

function cellsOf(row: Xml, styles: Styles): string[] {
  return findAll(row, 'tc').flatMap((cell) => {
    const span = Math.min(Number(valueAt(cell, 'tcPr', 'gridSpan')) || 1, MAX_SPANNED);
    return [flattened(cell, styles), ...Array.from({ length: span - 1 }, () => '')];
  });
}

function blocksOf(parent: Xml, styles: Styles): Block[] {
  return findAll(parent, 'p', 'tbl').flatMap((element) => {
    if (element.name === 'tbl') {
      const rows = findAll(element, 'tr').filter((row) => !child(row, 'trPr', 'del'));
      return tableBlocks(rows.map((row) => ({ cells: cellsOf(row, styles) })));
    }
    const boxes = findAll(element, 'txbxContent', 'del', 'moveFrom').filter(({ name }) => name === 'txbxContent');
    const boxed = boxes.flatMap((box) => blocksOf(box, styles));
    const text = runText(element).trim();
    if (!text) return boxed;
    const heading = headingOf(element, styles);
    const isItem = Number(valueAt(element, 'pPr', 'numPr', 'numId')) > 0;
    return [heading ? { text, heading } : { text: isItem ? `- ${text}` : text }, ...boxed];
  });
}

export default async function readDocx(file: DocumentFile): Promise<Document> {
  const { root, title, links } = await openPackage(file, 'document');
  const elements = async (name: string) => (await links.read(`${name}s`)).flatMap((part) => findAll(part, name));
  const styles: Styles = new Map((await elements('style')).map((style) => [style.attributes.styleId ?? '', style]));

  const notes = new Map<string, Xml>();
  for (const note of await elements('footnote')) notes.set(`[^${note.attributes.id}]`, note);
  for (const note of await elements('endnote')) notes.set(`[^e${note.attributes.id}]`, note);
  // A note follows the paragraph that refers to it, so that the two are found together.
  const body = blocksOf(root, styles).flatMap((block) => [
    block,
    ...(block.text.match(/\[\^e?\d+\]/g) ?? []).flatMap((mark) => {
      const note = notes.get(mark);
      return note ? [{ text: `${mark}: ${flattened(note, styles)}` }] : [];
    }),
  ]);

  const margins = [...(await links.read('header')), ...(await links.read('footer'))].map((part) =>
    flattened(part, styles),
  );
  const running = [...new Set(margins)].filter((text) => /\p{L}/u.test(text)).map((text) => ({ text }));
  return { title, blocks: [...running, ...body] };
}
