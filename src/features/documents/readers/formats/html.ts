import type { Document, DocumentFile } from 'heddle/pack';
import { fromHtml } from '../parsing/html/blocks.ts';
import { type Pictures, withPictures } from '../parsing/pictures.ts';
import { markupOf } from '../parsing/text.ts';

async function readHtml({ bytes, served }: DocumentFile, pictures: Pictures): Promise<Document> {
  const source = await markupOf(bytes, served?.charset);
  return served
    ? (await import('../parsing/html/markdown.ts')).markdownOfPage(source, served.address)
    : fromHtml(source, { pictures });
}

const reader = withPictures(readHtml);
export default reader.read;
export const { picture } = reader;
