import type { Document, DocumentFile } from 'heddle/pack';
import { fromHtml } from '../parsing/html.ts';
import { markupOf } from '../parsing/text.ts';

export default async function readHtml({ bytes, served }: DocumentFile): Promise<Document> {
  const source = await markupOf(bytes, served?.charset);
  return served
    ? (await import('../parsing/html-markdown.ts')).markdownOfPage(source, served.address)
    : fromHtml(source);
}
