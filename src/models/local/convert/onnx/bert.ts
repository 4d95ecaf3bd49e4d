import * as z from 'zod';
import { commonConfig, type Layers } from './architecture.ts';

export const bertConfig = commonConfig.extend({
  model_type: z.literal('bert'),
  hidden_act: z.literal('gelu'),
  position_embedding_type: z.literal('absolute').optional(),
  layer_norm_eps: z.number(),
});

export const bertLayers: Layers<z.output<typeof bertConfig>> = (graph, config, { firstOnly }) => {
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
