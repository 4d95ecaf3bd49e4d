import type { Document, DocumentFile } from '../../../contracts/index.ts';
import { textOf } from '../parts/decode.ts';
import { paragraphs } from '../parts/lines.ts';

export default async function readText({ bytes }: DocumentFile): Promise<Document> {
  return { blocks: paragraphs((await textOf(bytes)).split('\n')) };
}
