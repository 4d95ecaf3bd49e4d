import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { messageOf } from '../../../kernel/index.ts';
import { oneLine } from '../../../text/clip.ts';
import { type Description, describeModel, unconvertible } from './description.ts';
import { encodeHeader, encodeTensor, padding, type TensorInfo } from './gguf.ts';

interface Tensor extends TensorInfo {
  readonly position: number;
  readonly bytes: number;
  /** For the query and key matrices, the number of attention heads that their rows belong to. */
  readonly heads?: number;
}

export interface LlamaFolder extends Description {
  readonly file: string;
  readonly tensors: readonly Tensor[];
  readonly bytes: number;
}

const NAMES: Readonly<Record<string, string>> = {
  'model.embed_tokens': 'token_embd',
  'model.norm': 'output_norm',
  lm_head: 'output',
  input_layernorm: 'attn_norm',
  'self_attn.q_proj': 'attn_q',
  'self_attn.k_proj': 'attn_k',
  'self_attn.v_proj': 'attn_v',
  'self_attn.o_proj': 'attn_output',
  post_attention_layernorm: 'ffn_norm',
  'mlp.gate_proj': 'ffn_gate',
  'mlp.up_proj': 'ffn_up',
  'mlp.down_proj': 'ffn_down',
};

const MOST_HEADER_BYTES = 10_000_000;
const entries = z.record(
  z.string(),
  z.object({ dtype: z.literal('BF16'), shape: z.array(z.int()), data_offsets: z.tuple([z.int(), z.int()]) }),
);

async function readExactly(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const buffer = Buffer.allocUnsafeSlow(length);
  if ((await file.read(buffer, 0, length, position)).bytesRead < length)
    throw new Error('model.safetensors is cut short');
  return buffer;
}

/** A safetensors file is the length of a JSON table, that table, then the data that it points into. */
async function readTensors(path: string, { config }: Description): Promise<Tensor[]> {
  await using file = await open(path);
  const length = Number((await readExactly(file, 0, 8)).readBigUInt64LE());
  if (length > MOST_HEADER_BYTES) throw new Error('model.safetensors has no valid header');
  const { __metadata__, ...table } = JSON.parse((await readExactly(file, 8, length)).toString());
  const heads: Record<string, number> = { attn_q: config.num_attention_heads, attn_k: config.num_key_value_heads };

  return Object.entries(entries.parse(table)).map(
    ([
      original,
      {
        shape,
        data_offsets: [start, end],
      },
    ]) => {
      const [, layer, part = ''] = /^(?:model\.layers\.(\d+)\.)?(.+)\.weight$/.exec(original) ?? [];
      const known = NAMES[part];
      if (!known) throw new Error(`unknown tensor ${original}`);
      const name = `${layer === undefined ? '' : `blk.${layer}.`}${known}.weight`;
      return {
        name,
        shape,
        type: shape.length === 1 ? 'f32' : 'q8_0',
        position: 8 + length + start,
        bytes: end - start,
        heads: heads[known],
      };
    },
  );
}

export async function readLlamaFolder(folder: string): Promise<LlamaFolder> {
  const description = await describeModel(folder);
  const file = join(folder, 'model.safetensors');
  const tensors = await readTensors(file, description).catch((error) => {
    throw unconvertible(
      folder,
      error instanceof z.ZodError ? 'its weights are not bfloat16' : oneLine(messageOf(error), 120),
    );
  });
  return { ...description, file, tensors, bytes: tensors.reduce((total, { bytes }) => total + bytes, 0) };
}

function toFloats(stored: Buffer, { shape: [rows = 1], heads }: Tensor): Float32Array {
  const halves = new Uint16Array(stored.buffer, 0, stored.length / 2);
  const bits = new Uint32Array(halves.length);
  const width = halves.length / rows;
  const headRows = rows / (heads ?? 1);
  for (let row = 0; row < rows; row++) {
    // Transformers pairs row i of a head with row i + half for rotary embedding. llama.cpp pairs neighbours.
    const inHead = row % headRows;
    const from = (heads ? row - inHead + (inHead % 2) * (headRows / 2) + (inHead >> 1) : row) * width;
    // A bfloat16 is the upper half of a float32.
    for (let i = 0, to = row * width; i < width; i++) bits[to + i] = (halves[from + i] as number) << 16;
  }
  return new Float32Array(bits.buffer);
}

/** Writes a model that is published only as safetensors as an 8-bit GGUF file. */
export async function convertToGguf(
  model: LlamaFolder,
  target: string,
  watch: { signal: AbortSignal; onBytes(done: number): void },
): Promise<void> {
  const partial = `${target}.partial`;
  try {
    await using input = await open(model.file);
    await using output = await open(partial, 'w', 0o600);
    await output.appendFile(encodeHeader(model.metadata, model.tensors));
    let done = 0;
    for (const tensor of model.tensors) {
      watch.signal.throwIfAborted();
      const data = encodeTensor(toFloats(await readExactly(input, tensor.position, tensor.bytes), tensor), tensor.type);
      await output.appendFile(data);
      await output.appendFile(padding(data.length));
      done += tensor.bytes;
      watch.onBytes(done);
    }
    await output.sync();
  } catch (error) {
    await rm(partial, { force: true });
    throw error;
  }
  await rename(partial, target);
}
