import type { Document, DocumentFile } from 'heddle/pack';
import { paragraphs, textOf } from '../parsing/text.ts';

/** In nearly every language, a top-level item starts in the first column after a blank line. */
const startsItem = (line: string) => !/^(\s|[)\]}]|(end|else|elif|except|finally|fi|done|esac)\b)/.test(line);

export default async function readCode({ bytes }: DocumentFile): Promise<Document> {
  return { blocks: paragraphs((await textOf(bytes)).split('\n'), startsItem) };
}
