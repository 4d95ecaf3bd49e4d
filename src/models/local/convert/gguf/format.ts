// The parts of the GGUF format (version 3) that a converted model needs. Everything is little-endian.

import { bytesOf } from '../plan.ts';

export type Metadata = Readonly<
  Record<
    string,
    | string
    | boolean
    | { uint32: number }
    | { float32: number }
    | { strings: readonly string[] }
    | { int32s: readonly number[] }
  >
>;

export interface TensorInfo {
  readonly name: string;
  /** Outermost dimension first, as safetensors has it. */
  readonly shape: readonly number[];
  readonly type: 'f32' | 'q8_0';
}

const VALUE_TYPE = { uint32: 4, int32: 5, float32: 6, bool: 7, string: 8, array: 9 };
const TENSOR_TYPE = { f32: 0, q8_0: 8 };
const ALIGNMENT = 32;
const BLOCK = 32;
const BLOCK_BYTES = 2 + BLOCK;

const uint32 = (value: number) => bytesOf(Uint32Array.of(value));
const uint64 = (value: number) => bytesOf(BigUint64Array.of(BigInt(value)));
const string = (text: string) => Buffer.concat([uint64(Buffer.byteLength(text)), Buffer.from(text)]);
const array = (type: number, length: number) => [uint32(VALUE_TYPE.array), uint32(type), uint64(length)];

function encodeValue(value: Metadata[string]): Buffer[] {
  if (typeof value === 'string') return [uint32(VALUE_TYPE.string), string(value)];
  if (typeof value === 'boolean') return [uint32(VALUE_TYPE.bool), Buffer.of(Number(value))];
  if ('uint32' in value) return [uint32(VALUE_TYPE.uint32), uint32(value.uint32)];
  if ('float32' in value) return [uint32(VALUE_TYPE.float32), bytesOf(Float32Array.of(value.float32))];
  if ('strings' in value)
    return [...array(VALUE_TYPE.string, value.strings.length), Buffer.concat(value.strings.map(string))];
  return [...array(VALUE_TYPE.int32, value.int32s.length), bytesOf(Int32Array.from(value.int32s))];
}

export const padding = (length: number): Buffer => Buffer.alloc((ALIGNMENT - (length % ALIGNMENT)) % ALIGNMENT);

/** Everything before the tensors' data. That must follow in the same order, each tensor padded. */
export function encodeHeader(metadata: Metadata, tensors: readonly TensorInfo[]): Buffer {
  const entries = Object.entries(metadata);
  const pieces = [Buffer.from('GGUF'), uint32(3), uint64(tensors.length), uint64(entries.length)];
  for (const [key, value] of entries) pieces.push(string(key), ...encodeValue(value));
  let offset = 0;
  for (const { name, shape, type } of tensors) {
    pieces.push(
      string(name),
      uint32(shape.length),
      ...shape.toReversed().map(uint64),
      uint32(TENSOR_TYPE[type]),
      uint64(offset),
    );
    const count = shape.reduce((product, size) => product * size, 1);
    const length = type === 'f32' ? count * 4 : (count / BLOCK) * BLOCK_BYTES;
    offset += length + padding(length).length;
  }
  const header = Buffer.concat(pieces);
  return Buffer.concat([header, padding(header.length)]);
}

/** The bits of the nearest half-precision number to a value that is not negative. */
function halfBits(value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  // A mantissa that rounds up to 2048 carries into the exponent, as it should.
  return Math.min(0x7bff, ((exponent + 14) << 10) + Math.round(value * 2 ** (10 - exponent)));
}

/** Q8_0 stores each 32 weights as one half-precision scale and 32 signed bytes. */
function quantise(values: Float32Array): Buffer {
  const bytes = Buffer.allocUnsafe((values.length / BLOCK) * BLOCK_BYTES);
  for (let start = 0, at = 0; start < values.length; start += BLOCK, at += BLOCK_BYTES) {
    let largest = 0;
    for (let i = 0; i < BLOCK; i++) largest = Math.max(largest, Math.abs(values[start + i] as number));
    bytes.writeUInt16LE(halfBits(largest / 127), at);
    const factor = largest && 127 / largest;
    for (let i = 0; i < BLOCK; i++) bytes[at + 2 + i] = Math.floor((values[start + i] as number) * factor + 0.5);
  }
  return bytes;
}

export const encodeTensor = (values: Float32Array, type: TensorInfo['type']): Buffer =>
  type === 'f32' ? bytesOf(values) : quantise(values);
