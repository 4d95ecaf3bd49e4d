import { type FileHandle, open } from 'node:fs/promises';
import * as z from 'zod';
import { parseJson } from '../../../lib/json.ts';

export interface StoredTensor {
  readonly name: string;
  readonly dtype: string;
  readonly shape: readonly number[];
  readonly position: number;
  readonly bytes: number;
}

const MAX_HEADER_BYTES = 10_000_000;
const entries = z.record(
  z.string(),
  z.object({ dtype: z.string(), shape: z.array(z.int()), data_offsets: z.tuple([z.int(), z.int()]) }),
);

async function readExactly(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafeSlow(length);
  if ((await file.read(buffer, 0, length, position)).bytesRead < length)
    throw new Error('model.safetensors is cut short');
  return buffer;
}

/** A safetensors file is the length of a JSON table, that table, then the data that it points into. */
export async function listTensors(path: string): Promise<StoredTensor[]> {
  await using file = await open(path);
  const length = Number((await readExactly(file, 0, 8)).readBigUInt64LE());
  if (length > MAX_HEADER_BYTES) throw new Error('model.safetensors has no valid header');
  const { __metadata__, ...rest } = Object(parseJson((await readExactly(file, 8, length)).toString()));
  const table = entries.safeParse(rest).data;
  if (!table || Object.keys(table).length === 0) throw new Error('model.safetensors has no valid header');
  const { size } = await file.stat();
  return Object.entries(table).map(([name, { dtype, shape, data_offsets }]) => {
    const [start, end] = data_offsets;
    if (start < 0 || end < start) throw new Error('model.safetensors has no valid header');
    if (8 + length + end > size) throw new Error('model.safetensors is cut short');
    return { name, dtype, shape, position: 8 + length + start, bytes: end - start };
  });
}

function fromHalf(bits: number): number {
  const exponent = (bits >> 10) & 31;
  if (exponent === 31) return bits & 1023 ? Number.NaN : bits & 0x8000 ? -Infinity : Infinity;
  const size = exponent ? (1024 + (bits & 1023)) * 2 ** (exponent - 25) : (bits & 1023) * 2 ** -24;
  return bits & 0x8000 ? -size : size;
}

export async function readFloats(file: FileHandle, { dtype, position, bytes }: StoredTensor): Promise<Float32Array> {
  const { buffer } = await readExactly(file, position, bytes);
  if (dtype === 'F32') return new Float32Array(buffer);
  const halves = new Uint16Array(buffer);
  if (dtype === 'F16') return new Float32Array(halves).map(fromHalf);
  if (dtype !== 'BF16') throw new Error(`its weights are ${dtype}, not floating point`);
  // A bfloat16 is the upper half of a float32.
  const bits = new Uint32Array(halves);
  for (let i = 0; i < bits.length; i++) bits[i] = (bits[i] as number) << 16;
  return new Float32Array(bits.buffer);
}
