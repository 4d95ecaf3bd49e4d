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
  readonly companion?: object;
}

/** Made from a model's small files, so that a model that cannot be converted is known before its weights are fetched. */
export type Planner = (tensors: readonly StoredTensor[]) => Plan;

export const bytesOf = (numbers: ArrayBufferView): Buffer =>
  Buffer.from(numbers.buffer, numbers.byteOffset, numbers.byteLength);
