import type { Planner } from '../plan.ts';
import { describeLlama } from './description.ts';
import { encodeHeader, encodeTensor, padding, type TensorInfo } from './format.ts';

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

/** Transformers pairs row i of a head with row i + half for rotary embedding. llama.cpp pairs neighbours. */
function interleave(values: Float32Array, rows: number, heads: number): Float32Array {
  const result = new Float32Array(values.length);
  const width = values.length / rows;
  const headRows = rows / heads;
  for (let row = 0; row < rows; row++) {
    const inHead = row % headRows;
    const from = (row - inHead + (inHead % 2) * (headRows / 2) + (inHead >> 1)) * width;
    result.set(values.subarray(from, from + width), row * width);
  }
  return result;
}

/** Plans an 8-bit GGUF file of a chat model. */
export async function ggufPlanner(folder: string): Promise<Planner> {
  const { config, metadata } = await describeLlama(folder);
  const heads: Record<string, number> = { attn_q: config.num_attention_heads, attn_k: config.num_key_value_heads };
  return (tensors) => {
    const steps = tensors.map((stored) => {
      const [, layer, original = ''] = /^(?:model\.layers\.(\d+)\.)?(.+)\.weight$/.exec(stored.name) ?? [];
      const part = NAMES[original];
      if (!part) throw new Error(`unknown tensor ${stored.name}`);
      const { shape } = stored;
      const type: TensorInfo['type'] = shape.length === 1 ? 'f32' : 'q8_0';
      const encode = (values: Float32Array) => {
        const data = encodeTensor(heads[part] ? interleave(values, shape[0] ?? 1, heads[part]) : values, type);
        return [data, padding(data.length)];
      };
      return { name: `${layer === undefined ? '' : `blk.${layer}.`}${part}.weight`, shape, type, stored, encode };
    });
    return { header: encodeHeader(metadata, steps), steps };
  };
}
