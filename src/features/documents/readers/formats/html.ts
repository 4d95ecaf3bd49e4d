import type { Document, DocumentFile } from 'heddle/pack';
import { fromHtml } from '../parts/html.ts';
import { markupOf } from '../parts/text.ts';

export default async function readHtml({ bytes, served }: DocumentFile): Promise<Document> {
  const source = await markupOf(bytes, served?.charset);
  return served ? (await import('../parts/html-markdown.ts')).markdownOfPage(source, served.address) : fromHtml(source);
}
