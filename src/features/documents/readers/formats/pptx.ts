import type { Block, Document, DocumentFile } from 'heddle/pack';
import { linksOf, openPackage, runText } from '../parsing/office.ts';
import { tableBlocks } from '../parsing/table.ts';
import { child, findAll, type Xml } from '../parsing/xml.ts';
import type { Archive } from '../parsing/zip.ts';

const roleOf = (shape: Xml) => findAll(shape, 'ph')[0]?.attributes.type ?? '';
const isTitle = (shape: Xml) => /^(title|ctrTitle)$/.test(roleOf(shape));
const isContent = (shape: Xml) => !isTitle(shape) && !/^(sldNum|dt|ftr|hdr)$/.test(roleOf(shape));

const linesOf = (element: Xml) =>
  findAll(element, 'p')
    .map((paragraph) => runText(paragraph).trim())
    .filter(Boolean);

function shapeBlocks(shape: Xml): Block[] {
  if (shape.name === 'sp') return [{ text: linesOf(shape).join('\n') }];
  const cellsOf = (row: Xml) => findAll(row, 'tc').map((cell) => linesOf(cell).join(' '));
  return tableBlocks(findAll(shape, 'tr').map((row) => ({ cells: cellsOf(row) })));
}

/** A chart's title, then the figures that it was last drawn from. */
function chartBlocks(chart: Xml): Block[] {
  const values = (element?: Xml) => findAll(element, 'v').map(({ text }) => text);
  const series = findAll(chart, 'ser');
  const rows = [
    ['', ...values(child(series[0], 'cat'))],
    ...series.map((one) => [values(child(one, 'tx')).join(' '), ...values(child(one, 'val'))]),
  ];
  return [
    { text: findAll(chart, 'title').flatMap(linesOf).join('\n') },
    ...tableBlocks(rows.map((cells) => ({ cells }))),
  ];
}

async function slideBlocks(archive: Archive, path: string): Promise<Block[]> {
  const links = await linksOf(archive, path);
  const shapes = findAll(await archive.xml(path), 'sp', 'tbl');
  const noteShapes = (await links.read('notesSlide')).flatMap((part) => findAll(part, 'sp'));
  const notes = noteShapes.filter(isContent).flatMap(linesOf).join('\n');
  return [
    ...shapes.filter(isTitle).map((shape) => ({ text: linesOf(shape).join(' ').replace(/\s+/g, ' '), heading: 1 })),
    ...shapes.filter(isContent).flatMap(shapeBlocks),
    ...(await links.read('diagramData')).map((diagram) => ({ text: linesOf(diagram).join('\n') })),
    ...(await links.read('chart')).flatMap(chartBlocks),
    { text: notes && `Notes: ${notes}` },
  ].filter(({ text }) => text);
}

export default async function readPptx(file: DocumentFile): Promise<Document> {
  const { archive, root, title, links } = await openPackage(file, 'presentation');
  const blocks: Block[] = [];
  for (const [index, { attributes }] of findAll(child(root, 'sldIdLst'), 'sldId').entries()) {
    const path = links.byId(attributes.id);
    for (const block of path ? await slideBlocks(archive, path) : []) blocks.push({ ...block, slide: index + 1 });
  }
  return { title, blocks };
}
