import * as z from 'zod';
import type { Graph } from './graph.ts';

export const commonConfig = z.object({
  architectures: z.array(z.string()).default([]),
  hidden_size: z.int(),
  num_hidden_layers: z.int().min(1).max(100),
  num_attention_heads: z.int(),
  max_position_embeddings: z.int(),
});

interface Wanted {
  readonly mostTokens: number;
  /** Only the first token's vector is needed, so the last layer can skip the work on the others. */
  readonly firstOnly: boolean;
}

/** Adds a model's layers, which take the inputs `tokens`, `types` and `positions` to a vector for each token. */
export type Layers<Config> = (graph: Graph, config: Config, wanted: Wanted) => string;
