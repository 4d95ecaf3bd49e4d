import type { Block, Document, DocumentFile } from 'heddle/pack';
import { fromHtml } from '../parsing/html/blocks.ts';
import { type Pictures, withPictures } from '../parsing/pictures.ts';
import { findAll } from '../parsing/xml.ts';
import { Archive, resolvePart } from '../parsing/zip.ts';
import { fault } from '../worker/protocol.ts';

async function readEpub(file: DocumentFile, pictures: Pictures): Promise<Document> {
  const archive = new Archive(file);
  const path = findAll(await archive.xml('META-INF/container.xml'), 'rootfile')[0]?.attributes['full-path'] ?? '';
  const book = await archive.xml(path);
  const items = new Map(findAll(book, 'item').map(({ attributes }) => [attributes.id, attributes.href]));
  const links = findAll(book, 'itemref').flatMap(({ attributes }) => items.get(attributes.idref) ?? []);
  const spine = links.map((link) => resolvePart(path, link));
  if (spine.length === 0) throw new Error('it lists no chapters');

  // Books without DRM list their fonts here too.
  const locked = findAll(await archive.xml('META-INF/encryption.xml'), 'CipherReference');
  if (locked.some(({ attributes }) => spine.includes(resolvePart('', attributes.URI ?? '')))) {
    throw fault('encrypted', 'It is locked with DRM. Ask its seller for a copy without.');
  }

  // Every chapter names the same style sheets, which count once towards the limit on unpacking.
  const files = new Map<string, Uint8Array | undefined>();
  const unpacked = (path: string) => files.get(path) ?? files.set(path, archive.bytes(path)).get(path);
  const chapters: Block[][] = [];
  const missing: string[] = [];
  for (const chapter of spine) {
    const source = await archive.text(chapter);
    const fileAt = (address: string) =>
      /^(?:\w+:|\/\/)/.test(address) ? undefined : unpacked(resolvePart(chapter, address));
    if (source === undefined) missing.push(`the chapter ${chapter} is missing from the file`);
    // The lines of a file inside the book are no place that a person can go to.
    else chapters.push(fromHtml(source, { pictures, fileAt }).blocks.map(({ lines: _, ...block }) => block));
  }
  const title = findAll(book, 'title')[0]?.text.trim() || undefined;
  return { title, blocks: chapters.flat(), ...(missing.length > 0 && { gaps: missing.join('; ') }) };
}

const reader = withPictures(readEpub);
export default reader.read;
export const { picture } = reader;
