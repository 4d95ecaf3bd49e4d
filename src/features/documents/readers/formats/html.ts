import type { Document, DocumentFile } from 'heddle/pack';
import { fromHtml } from '../parts/html.ts';
import { markupOf } from '../parts/text.ts';

export default async function readHtml({ bytes, served }: DocumentFile): Promise<Document> {
  return fromHtml(await markupOf(bytes, served?.charset), served?.address);
}
