import type { Block, Document, DocumentFile } from 'heddle/pack';
import { paragraphsOf } from '../parsing/drawing-text.ts';
import { drawingReader, isHiddenDrawing } from '../parsing/drawings.ts';
import { type Cell, type GridRow, gridBlocks } from '../parsing/grid.ts';
import { type Links, linksOf, openPackage } from '../parsing/office.ts';
import { type Pictures, withPictures } from '../parsing/pictures.ts';
import { commentLine } from '../parsing/spans.ts';
import { child, findAll, isTrue, type Xml } from '../parsing/xml.ts';
import type { Archive } from '../parsing/zip.ts';

type ListStyles = (shape: Xml) => (Xml | undefined)[];

const placeholderOf = (shape: Xml) => findAll(shape, 'ph')[0]?.attributes;
const roleOf = (shape: Xml) => placeholderOf(shape)?.type ?? '';
const isTitle = (shape: Xml) => /^(title|ctrTitle)$/.test(roleOf(shape));
const isContent = (shape: Xml) => !isTitle(shape) && !/^(sldNum|dt|ftr|hdr)$/.test(roleOf(shape));

const shapesOf = (parent: Xml | undefined): Xml[] =>
  findAll(parent, 'sp', 'pic', 'graphicFrame', 'grpSp')
    .filter((shape) => !isHiddenDrawing(shape))
    .flatMap((shape) => (shape.name === 'grpSp' ? shapesOf(shape) : shape));

function tableOf(table: Xml): Block[] {
  const grid: GridRow[] = [];
  for (const row of findAll(table, 'tr')) {
    const cells: (Cell | undefined)[] = [];
    for (const cell of findAll(row, 'tc')) {
      const { hMerge, vMerge } = cell.attributes;
      const merged = (isTrue(hMerge) && cells.at(-1)) || (isTrue(vMerge) && grid.at(-1)?.cells[cells.length]);
      cells.push(merged || { text: paragraphsOf(cell).join('\n') });
    }
    grid.push({ cells });
  }
  return gridBlocks(grid);
}

/** A placeholder takes its numbering from the one that it fills in the layout, and then from the master. */
async function listStylesOf(archive: Archive, path: string): Promise<ListStyles> {
  const shapes = findAll(await archive.xml(path), 'sp');
  const [master] = await (await linksOf(archive, path)).read('slideMaster');
  const [body] = findAll(master, 'bodyStyle');
  return (shape) => {
    const index = placeholderOf(shape)?.idx;
    if (index === undefined) return [];
    return [
      child(
        shapes.find((it) => placeholderOf(it)?.idx === index),
        'txBody',
        'lstStyle',
      ),
      body,
    ];
  };
}

/** Comments of the older kind have plain text, and those of the newer have paragraphs and replies. */
async function commentsOf(
  links: Links,
  authors: ReadonlyMap<string | undefined, string | undefined>,
): Promise<Block[]> {
  const comments = (await links.read('comments')).flatMap((part) => findAll(part, 'cm'));
  return comments
    .flatMap((comment) => [comment, ...findAll(comment, 'reply')])
    .map((comment) => {
      const text = child(comment, 'text')?.text ?? paragraphsOf(child(comment, 'txBody')).join(' ');
      return { text: commentLine(authors.get(comment.attributes.authorId), text) };
    });
}

async function readPptx(file: DocumentFile, pictures: Pictures): Promise<Document> {
  const { archive, root, title, links: parts } = await openPackage(file, 'presentation');
  const people = [...(await parts.read('commentAuthors')), ...(await parts.read('authors'))];
  const authors = new Map(
    people
      .flatMap((part) => findAll(part, 'cmAuthor', 'author'))
      .map(({ attributes }) => [attributes.id, attributes.name]),
  );
  const layouts = new Map<string, ListStyles>();

  async function slideBlocks(path: string): Promise<Block[]> {
    const links = await linksOf(archive, path);
    const slide = await archive.xml(path);
    const [layout] = links.ofType('slideLayout');
    if (layout && !layouts.has(layout)) layouts.set(layout, await listStylesOf(archive, layout));
    const drawings = await drawingReader(archive, slide, links, pictures);
    const shapeBlocks = (shape: Xml): Block[] => {
      const [table] = findAll(shape, 'tbl');
      if (table) return tableOf(table);
      return [{ text: paragraphsOf(shape, layouts.get(layout ?? '')?.(shape)).join('\n') }, ...drawings(shape)];
    };
    const shapes = shapesOf(slide);
    const titles = shapes.filter(isTitle).map((shape) => paragraphsOf(shape).join(' ').replace(/\s+/g, ' '));
    // In the heading, the mark goes with every passage of the slide.
    if (!isTrue(child(slide, 'sld')?.attributes.show ?? '1'))
      titles.push(`[Hidden slide] ${titles.pop() ?? ''}`.trim());
    const noteShapes = (await links.read('notesSlide')).flatMap(shapesOf);
    const notes = noteShapes
      .filter(isContent)
      .flatMap((shape) => paragraphsOf(shape))
      .join('\n');
    return [
      ...titles.map((text) => ({ text, heading: 1 })),
      ...shapes.filter(isContent).flatMap(shapeBlocks),
      { text: notes && `Notes: ${notes}` },
      ...(await commentsOf(links, authors)),
    ].filter(({ text }) => text);
  }

  const blocks: Block[] = [];
  for (const [index, { attributes }] of findAll(child(root, 'sldIdLst'), 'sldId').entries()) {
    const path = parts.byId(attributes.id);
    for (const block of path ? await slideBlocks(path) : []) blocks.push({ ...block, slide: index + 1 });
  }
  return { title, blocks };
}

const reader = withPictures(readPptx);
export default reader.read;
export const { picture } = reader;
