import * as z from 'zod';
import { commonConfig, type Layers } from './architecture.ts';
import { ELEMENT } from './format.ts';
import type { Graph } from './graph.ts';

export const modernBertConfig = commonConfig.extend({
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

export const modernBertLayers: Layers<z.output<typeof modernBertConfig>> = (graph, config, wanted) => {
  const { num_attention_heads: num_heads, num_hidden_layers: layers } = config;
  const norm = (part: string, input: string) => graph.norm(part, input, config.norm_eps);
  const turns = (base: number) => rotations(graph, base, wanted.mostTokens, config.hidden_size / num_heads / 2);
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
    if (wanted.firstOnly && index === layers - 1) state = graph.firstToken(state);
    const [inner = '', gate = ''] = graph.split(graph.linear(`${layer}.mlp.Wi`, norm(`${layer}.mlp_norm`, state)), 2);
    const gated = graph.op('Mul', [graph.op('ms.Gelu', [inner]), gate]);
    state = graph.op('Add', [state, graph.linear(`${layer}.mlp.Wo`, gated)]);
  }
  return norm('final_norm', state);
};
