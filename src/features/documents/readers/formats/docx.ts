import type { Block, Document, DocumentFile } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { drawingReader } from '../parsing/drawings.ts';
import { linksOf, openPackage } from '../parsing/office.ts';
import { type Pictures, withPictures } from '../parsing/pictures.ts';
import { commentLine } from '../parsing/spans.ts';
import { NoteNumbers, Numbering } from '../parsing/word/numbering.ts';
import { Story, type StoryParts } from '../parsing/word/story.ts';
import { Styles } from '../parsing/word/styles.ts';
import { findAll, type Xml } from '../parsing/xml.ts';

const MAX_COMMENTED_LENGTH = 80;

const flattened = (blocks: readonly Block[]) => blocks.map(({ text }) => text.replace(/\s+/g, ' ')).join(' ');

async function readDocx(file: DocumentFile, pictures: Pictures): Promise<Document> {
  const { archive, root, title, links } = await openPackage(file, 'document');
  const partOf = async (type: string) => (await links.read(type))[0];
  const styles = new Styles(await partOf('styles'));
  const [lists, settings] = [await partOf('numbering'), await partOf('settings')];
  // Text outside the body counts its lists by itself.
  const apart = (element: Xml, more?: Partial<StoryParts>) =>
    new Story({ styles, numbering: new Numbering(lists, styles), ...more }).blocksOf(element);

  async function notesOf(kind: 'footnote' | 'endnote') {
    const [path] = links.ofType(`${kind}s`);
    const part = await archive.xml(path);
    const drawings = path ? await drawingReader(archive, part, await linksOf(archive, path), pictures) : undefined;
    const byId = new Map(findAll(part, kind).map((note) => [note.attributes.id, note]));
    return { byId, drawings, numbers: new NoteNumbers(kind, settings) };
  }
  const [footnotes, endnotes] = [await notesOf('footnote'), await notesOf('endnote')];
  const comments = new Map(findAll(await partOf('comments'), 'comment').map((it) => [it.attributes.id, it]));
  const sections = findAll(root, 'sectPr');
  let section = 0;

  function comment(id: string | undefined, about: string): Block[] {
    const element = comments.get(id);
    const quote = about.trim() && `"${oneLine(about, MAX_COMMENTED_LENGTH)}"`;
    return element ? [{ text: commentLine(element.attributes.author, flattened(apart(element)), quote) }] : [];
  }

  const body = new Story({
    styles,
    numbering: new Numbering(lists, styles),
    drawings: await drawingReader(archive, root, links, pictures),
    comment,
    endSection(properties) {
      section = sections.indexOf(properties) + 1;
    },
    // A note follows the paragraph that refers to it, so that the two are found together.
    note({ name, attributes: { id } }, custom) {
      const { byId, drawings, numbers } = name === 'footnoteReference' ? footnotes : endnotes;
      const mark = `[^${custom ?? numbers.labelOf(id, sections[section])}]`;
      const note = byId.get(id);
      if (!note) return { mark, blocks: [] };
      const figures: Block[] = [];
      const setAside = (drawing: Xml) => {
        figures.push(...(drawings?.(drawing) ?? []));
        return [];
      };
      const text = flattened(apart(note, { drawings: setAside, comment }));
      return { mark, blocks: [{ text: `${mark}: ${text}` }, ...figures] };
    },
  }).blocksOf(root);

  const margins = [...(await links.read('header')), ...(await links.read('footer'))].map((it) => flattened(apart(it)));
  const running = [...new Set(margins)].filter((text) => /\p{L}/u.test(text)).map((text) => ({ text }));
  return { title, blocks: [...running, ...body] };
}

const reader = withPictures(readDocx);
export default reader.read;
export const { picture } = reader;
