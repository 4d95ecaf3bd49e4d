import type { Block, Document, DocumentFile } from 'heddle/pack';
import { fromHtml } from '../parsing/html.ts';
import { findAll } from '../parsing/xml.ts';
import { Archive, resolvePart } from '../parsing/zip.ts';
import { fault } from '../worker/protocol.ts';

export default async function readEpub(file: DocumentFile): Promise<Document> {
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

  const chapters: Block[][] = [];
  const missing: string[] = [];
  for (const chapter of spine) {
    const source = await archive.text(chapter);
    if (source === undefined) missing.push(`the chapter ${chapter} is missing from the file`);
    // The lines of a file inside the book are no place that a person can go to.
    else chapters.push(fromHtml(source).blocks.map(({ lines: _, ...block }) => block));
  }
  const title = findAll(book, 'title')[0]?.text.trim() || undefined;
  return { title, blocks: chapters.flat(), ...(missing.length > 0 && { gaps: missing.join('; ') }) };
}
