import * as z from 'zod';
import { ELEMENT } from './format.ts';
import type { Graph } from './graph.ts';

const commonConfig = z.object({
  architectures: z.array(z.string()).default([]),
  hidden_size: z.int(),
  num_hidden_layers: z.int().min(1).max(100),
  num_attention_heads: z.int(),
  max_position_embeddings: z.int(),
});

interface LayerOptions {
  readonly maxTokens: number;
  /** Only the first token's vector is needed, so the last layer can skip the work on the others. */
  readonly firstOnly: boolean;
}

/** Adds a model's layers, which take the inputs `tokens`, `types` and `positions` to a vector for each token. */
type Layers<Config> = (graph: Graph, config: Config, options: LayerOptions) => string;

const bertConfig = commonConfig.extend({
  model_type: z.literal('bert'),
  hidden_act: z.literal('gelu'),
  position_embedding_type: z.literal('absolute').optional(),
  layer_norm_eps: z.number(),
});

const bertLayers: Layers<z.output<typeof bertConfig>> = (graph, config, { firstOnly }) => {
  const addAndNorm = (part: string, a: string, b: string) =>
    graph.norm(`${part}.LayerNorm`, graph.op('Add', [a, b]), config.layer_norm_eps);
  const table = (part: string, indices: string) =>
    graph.op('Gather', [graph.weight(`embeddings.${part}.weight`), indices]);

  const place = graph.op('Add', [table('position_embeddings', 'positions'), table('token_type_embeddings', 'types')]);
  let state = addAndNorm('embeddings', graph.lookUp('embeddings.word_embeddings', 'tokens'), place);
  for (let index = 0; index < config.num_hidden_layers; index++) {
    const layer = `encoder.layer.${index}`;
    const project = (part: string) => graph.linear(`${layer}.attention.self.${part}`, state);
    const [key, value] = [project('key'), project('value')];
    if (firstOnly && index === config.num_hidden_layers - 1) state = graph.firstToken(state);
    const attended = graph.op('ms.MultiHeadAttention', [project('query'), key, value], {
      num_heads: config.num_attention_heads,
    });
    state = addAndNorm(`${layer}.attention.output`, graph.linear(`${layer}.attention.output.dense`, attended), state);
    const inner = graph.op('ms.Gelu', [graph.linear(`${layer}.intermediate.dense`, state)]);
    state = addAndNorm(`${layer}.output`, graph.linear(`${layer}.output.dense`, inner), state);
  }
  return state;
};

const modernBertConfig = commonConfig.extend({
  model_type: z.literal('modernbert'),
  hidden_activation: z.literal('gelu'),
  norm_eps: z.number(),
  local_attention: z.int(),
  global_attn_every_n_layers: z.int(),
  global_rope_theta: z.number(),
  local_rope_theta: z.number(),
});

/** Far enough below any score to count for nothing, and not so far that its exponential is slow to compute. */
const MASKED = -1e4;

/** The cosines and sines by which each position turns each pair of a head's numbers. */
function rotations(graph: Graph, base: number, positions: number, pairs: number): string[] {
  const angle = (i: number) => Math.floor(i / pairs) * base ** (-(i % pairs) / pairs);
  return [Math.cos, Math.sin].map((wave) =>
    graph.constant(
      Float32Array.from({ length: positions * pairs }, (_, i) => wave(angle(i))),
      [positions, pairs],
    ),
  );
}

/** What is added to attention's scores, so that a token sees only those within `reach` of it. */
function windowBias(graph: Graph, reach: number): string {
  const row = graph.op('Cast', ['positions'], { to: ELEMENT.float });
  const distance = graph.op('Abs', [graph.op('Sub', [row, graph.op('Transpose', [row])])]);
  const far = graph.op('Greater', [distance, graph.float(reach)]);
  const bias = graph.op('Where', [far, graph.float(MASKED), graph.float(0)]);
  return graph.op('Unsqueeze', [bias, graph.constant(BigInt64Array.of(0n, 1n))]);
}

const modernBertLayers: Layers<z.output<typeof modernBertConfig>> = (graph, config, options) => {
  const { num_attention_heads: num_heads, num_hidden_layers: layers } = config;
  const norm = (part: string, input: string) => graph.norm(part, input, config.norm_eps);
  const turns = (base: number) => rotations(graph, base, options.maxTokens, config.hidden_size / num_heads / 2);
  const global = { turns: turns(config.global_rope_theta), bias: '' };
  const local = { turns: turns(config.local_rope_theta), bias: windowBias(graph, config.local_attention / 2) };

  let state = norm('embeddings.norm', graph.lookUp('embeddings.tok_embeddings', 'tokens'));
  for (let index = 0; index < layers; index++) {
    const layer = `layers.${index}`;
    const { turns, bias } = index % config.global_attn_every_n_layers === 0 ? global : local;
    const rotate = (input: string) => graph.op('ms.RotaryEmbedding', [input, 'positions', ...turns], { num_heads });
    const normed = index === 0 ? state : norm(`${layer}.attn_norm`, state);
    const [query = '', key = '', value = ''] = graph.split(graph.linear(`${layer}.attn.Wqkv`, normed), 3);
    const attended = graph.op('ms.MultiHeadAttention', [rotate(query), rotate(key), value, '', '', bias], {
      num_heads,
    });
    state = graph.op('Add', [state, graph.linear(`${layer}.attn.Wo`, attended)]);
    if (options.firstOnly && index === layers - 1) state = graph.firstToken(state);
    const [inner = '', gate = ''] = graph.split(graph.linear(`${layer}.mlp.Wi`, norm(`${layer}.mlp_norm`, state)), 2);
    const gated = graph.op('Mul', [graph.op('ms.Gelu', [inner]), gate]);
    state = graph.op('Add', [state, graph.linear(`${layer}.mlp.Wo`, gated)]);
  }
  return norm('final_norm', state);
};

export const configFile = z.discriminatedUnion('model_type', [bertConfig, modernBertConfig]);

export const addLayers: Layers<z.output<typeof configFile>> = (graph, config, options) =>
  config.model_type === 'bert' ? bertLayers(graph, config, options) : modernBertLayers(graph, config, options);
