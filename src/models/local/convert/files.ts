import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { HeddleError, messageOf } from '../../../kernel/index.ts';
import { oneLine } from '../../../lib/clip.ts';

export const unconvertible = (folder: string, problem: string) =>
  new HeddleError(
    'not_ready',
    `Cannot convert ${folder} (${problem}). Only chat models built like SmolLM2 can be, and embedders and rerankers built like BERT; use a GGUF file.`,
  );

export async function readJson<T>(folder: string, name: string, schema: z.ZodType<T>): Promise<T> {
  try {
    return schema.parse(JSON.parse(await readFile(join(folder, name), 'utf8')));
  } catch (error) {
    throw unconvertible(
      folder,
      `${name}: ${oneLine(error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error), 120)}`,
    );
  }
}
