import type { Document, DocumentFile } from 'heddle/pack';
import { paragraphs, textOf } from '../parsing/text.ts';

export default async function readText({ bytes, served }: DocumentFile): Promise<Document> {
  const text = await textOf(bytes, served?.charset);
  return { blocks: served ? [{ text }] : paragraphs(text.split('\n')) };
}
