import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { HeddleError, messageOf } from '../../../kernel/index.ts';
import { oneLine } from '../../../lib/clip.ts';
import type { StoredTensor } from './safetensors.ts';

export interface Step {
  readonly stored: StoredTensor;
  encode(values: Float32Array): Buffer[];
}

/** A converted file is a header, then something made of each tensor in turn. Only one is in memory at a time. */
export interface Plan {
  readonly header: Buffer;
  readonly steps: readonly Step[];
  /** Kept as JSON beside the file. */
  readonly sidecar?: object;
}

/** Made from a model's small files, so that a model that cannot be converted is known before its weights are fetched. */
export type Planner = (tensors: readonly StoredTensor[]) => Plan;

export const bytesOf = (numbers: ArrayBufferView): Buffer =>
  Buffer.from(numbers.buffer, numbers.byteOffset, numbers.byteLength);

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
