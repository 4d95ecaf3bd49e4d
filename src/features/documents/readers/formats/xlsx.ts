import type { Block, Document, DocumentFile } from 'heddle/pack';
import { paragraphsOf } from '../parsing/drawing-text.ts';
import { drawingReader, isHiddenDrawing } from '../parsing/drawings.ts';
import { type Links, linksOf, openPackage } from '../parsing/office.ts';
import { type Pictures, withPictures } from '../parsing/pictures.ts';
import { cellReader, richText } from '../parsing/sheet-cells.ts';
import { sheetBlocks } from '../parsing/sheet-tables.ts';
import { commentLine } from '../parsing/spans.ts';
import { child, findAll, isTrue, type Xml } from '../parsing/xml.ts';
import type { Archive } from '../parsing/zip.ts';

/** Each with the reference of its cell. A thread also leaves a note for older programs, which is passed over. */
async function commentsOf(links: Links, people: readonly Xml[]): Promise<[string, string][]> {
  const threads = (await links.read('threadedComment')).flatMap((part) => findAll(part, 'threadedComment'));
  const comments = threads.map((comment): [string, string] => {
    const { ref = '', personId } = comment.attributes;
    const author = people.find(({ attributes }) => attributes.id === personId)?.attributes.displayName;
    return [ref, commentLine(author, child(comment, 'text')?.text ?? '', ref)];
  });
  const threaded = new Set(comments.map(([reference]) => reference));
  for (const part of await links.read('comments')) {
    const authors = findAll(part, 'author');
    for (const note of findAll(part, 'comment')) {
      const { ref = '', authorId } = note.attributes;
      if (threaded.has(ref)) continue;
      comments.push([ref, commentLine(authors[Number(authorId)]?.text, richText(child(note, 'text')), ref)]);
    }
  }
  return comments;
}

/** The charts, pictures and text boxes that lie over a sheet, each at the row of its top. */
async function drawingsOf(archive: Archive, links: Links, pictures: Pictures): Promise<Block[]> {
  const blocks: Block[][] = [];
  for (const path of links.ofType('drawing')) {
    const part = await archive.xml(path);
    const read = await drawingReader(archive, part, await linksOf(archive, path), pictures);
    for (const anchor of findAll(part, 'twoCellAnchor', 'oneCellAnchor', 'absoluteAnchor')) {
      const row = (Number(child(anchor, 'from', 'row')?.text) || 0) + 1;
      const shapes = findAll(anchor, 'sp', 'pic', 'graphicFrame').filter((shape) => !isHiddenDrawing(shape));
      const content = shapes.flatMap((shape) => [{ text: paragraphsOf(shape).join('\n') }, ...read(shape)]);
      blocks.push(content.filter(({ text }) => text).map((block) => ({ ...block, row })));
    }
  }
  return blocks.flat();
}

async function readXlsx(file: DocumentFile, pictures: Pictures): Promise<Document> {
  const { archive, root, title, links } = await openPackage(file, 'workbook');
  const show = cellReader(
    (await archive.text(links.ofType('sharedStrings')[0])) ?? '',
    await archive.xml(links.ofType('styles')[0]),
    isTrue(child(root, 'workbookPr')?.attributes.date1904),
  );
  const people = (await links.read('person')).flatMap((part) => findAll(part, 'person'));

  const sheets: Block[][] = [];
  const missing: string[] = [];
  for (const { attributes } of findAll(root, 'sheet')) {
    const { id, name: sheet = '', state = 'visible' } = attributes;
    const path = links.byId(id);
    const source = await archive.text(path);
    if (!path || source === undefined) {
      if (id) missing.push(`the sheet "${sheet}" is missing from the file`);
      continue;
    }
    const parts = await linksOf(archive, path);
    const cells = sheetBlocks(source, sheet, show, await commentsOf(parts, people));
    const drawings = (await drawingsOf(archive, parts, pictures)).map((block) => ({ ...block, sheet }));
    // As a heading, the mark goes with every passage of the sheet.
    if (state !== 'visible' && cells.length + drawings.length > 0)
      sheets.push([{ text: '[Hidden sheet]', heading: 1, sheet }]);
    sheets.push(cells, drawings);
  }
  return { title, blocks: sheets.flat(), ...(missing.length > 0 && { gaps: missing.join('; ') }) };
}

const reader = withPictures(readXlsx);
export default reader.read;
export const { picture } = reader;
