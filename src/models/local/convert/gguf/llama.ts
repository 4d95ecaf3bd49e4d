import * as z from 'zod';
import { type Planner, readJson } from '../plan.ts';
import { encodeHeader, encodeTensor, type Metadata, padding, type TensorInfo } from './format.ts';

// These accept only what the conversion is known to get right: SmolLM2's kind of Llama, and its kind of tokeniser.
const configFile = z.object({
  model_type: z.literal('llama'),
  rope_scaling: z.null().optional(),
  attention_bias: z.literal(false).optional(),
  hidden_size: z.int().multipleOf(32),
  intermediate_size: z.int().multipleOf(32),
  num_hidden_layers: z.int(),
  num_attention_heads: z.int(),
  num_key_value_heads: z.int(),
  max_position_embeddings: z.int(),
  vocab_size: z.int(),
  rms_norm_eps: z.number(),
  rope_theta: z.number(),
  bos_token_id: z.int(),
  eos_token_id: z.int(),
});

const tokenizerFile = z.object({
  pre_tokenizer: z.object({
    pretokenizers: z.tuple([z.object({ type: z.literal('Digits') }), z.object({ type: z.literal('ByteLevel') })]),
  }),
  added_tokens: z.array(z.object({ id: z.int(), content: z.string(), special: z.boolean() })),
  model: z.object({
    type: z.literal('BPE'),
    vocab: z.custom<Record<string, number>>((value) => typeof value === 'object' && value !== null),
    merges: z.array(z.union([z.string(), z.array(z.string())])),
  }),
});

const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4, unused: 5 };
const MOSTLY_Q8_0 = 7;

/** A model's shape and tokeniser, under the keys that llama.cpp reads. */
async function describeLlama(folder: string) {
  const config = await readJson(folder, 'config.json', configFile);
  const tokenizer = await readJson(folder, 'tokenizer.json', tokenizerFile);
  const { chat_template } = await readJson(folder, 'tokenizer_config.json', z.object({ chat_template: z.string() }));

  const tokens = Array.from({ length: config.vocab_size }, (_, id) => `[PAD${id}]`);
  const types = tokens.map(() => TOKEN_TYPE.unused);
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) [tokens[id], types[id]] = [token, TOKEN_TYPE.normal];
  for (const { id, content, special } of tokenizer.added_tokens) {
    [tokens[id], types[id]] = [content, special ? TOKEN_TYPE.control : TOKEN_TYPE.userDefined];
  }

  const metadata: Metadata = {
    'general.architecture': 'llama',
    'general.file_type': { uint32: MOSTLY_Q8_0 },
    'general.quantization_version': { uint32: 2 },
    'llama.block_count': { uint32: config.num_hidden_layers },
    'llama.context_length': { uint32: config.max_position_embeddings },
    'llama.embedding_length': { uint32: config.hidden_size },
    'llama.feed_forward_length': { uint32: config.intermediate_size },
    'llama.vocab_size': { uint32: config.vocab_size },
    'llama.attention.head_count': { uint32: config.num_attention_heads },
    'llama.attention.head_count_kv': { uint32: config.num_key_value_heads },
    'llama.attention.layer_norm_rms_epsilon': { float32: config.rms_norm_eps },
    'llama.rope.dimension_count': { uint32: config.hidden_size / config.num_attention_heads },
    'llama.rope.freq_base': { float32: config.rope_theta },
    'tokenizer.ggml.model': 'gpt2',
    'tokenizer.ggml.pre': 'smollm',
    'tokenizer.ggml.tokens': { strings: tokens },
    'tokenizer.ggml.token_type': { int32s: types },
    'tokenizer.ggml.merges': { strings: tokenizer.model.merges.map((merge) => [merge].flat().join(' ')) },
    'tokenizer.ggml.bos_token_id': { uint32: config.bos_token_id },
    'tokenizer.ggml.eos_token_id': { uint32: config.eos_token_id },
    'tokenizer.ggml.add_bos_token': false,
    'tokenizer.chat_template': chat_template,
  };
  return { config, metadata };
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
