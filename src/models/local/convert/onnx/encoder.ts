import * as z from 'zod';
import { MAX_TOKENS, type Sidecar } from '../../encoder.ts';
import { type Planner, readJson, unconvertible } from '../plan.ts';
import { addLayers, configFile } from './architectures.ts';
import { Graph } from './graph.ts';

// A further module, such as a dense layer, would be left out, and the vectors would be wrong in silence.
const modulesFile = z.array(
  z.object({ type: z.string().regex(/\.(Transformer|Pooling|Normalize)$/, 'it has a module after the pooling') }),
);

const poolingFile = z
  .object({ pooling_mode_cls_token: z.boolean(), pooling_mode_mean_tokens: z.boolean() })
  .refine(
    (modes) => modes.pooling_mode_cls_token !== modes.pooling_mode_mean_tokens,
    'it pools by neither the mean nor the first token',
  );

const tokenizerFile = z.looseObject({
  added_tokens: z.array(z.looseObject({ id: z.int(), content: z.string(), special: z.boolean() })),
});

async function poolsByFirstToken(folder: string): Promise<boolean> {
  await readJson(folder, 'modules.json', modulesFile);
  return (await readJson(folder, '1_Pooling/config.json', poolingFile)).pooling_mode_cls_token;
}

async function readTokenizer(folder: string): Promise<Pick<Sidecar, 'tokenizer' | 'start' | 'end'>> {
  const tokenizer = await readJson(folder, 'tokenizer.json', tokenizerFile);
  const idOf = (...names: string[]) => {
    const found = tokenizer.added_tokens.find(({ content }) => names.includes(content));
    if (!found) throw unconvertible(folder, `tokenizer.json has no ${names.join(' or ')}`);
    return found.id;
  };
  // Without the special tokens, a "[SEP]" in a document is text like any other.
  const added_tokens = tokenizer.added_tokens.filter(({ special }) => !special);
  return { tokenizer: { ...tokenizer, added_tokens }, start: idOf('[CLS]', '<s>'), end: idOf('[SEP]', '</s>') };
}

/** Plans an 8-bit ONNX model, which gives an embedder's vector or a reranker's score for one text. */
export async function onnxPlanner(folder: string, kind: Sidecar['kind']): Promise<Planner> {
  const config = await readJson(folder, 'config.json', configFile);
  const scores = config.architectures.includes('BertForSequenceClassification');
  if (scores !== (kind === 'reranker'))
    throw unconvertible(folder, scores ? 'it is a reranker, not an embedder' : 'it is not a BERT cross-encoder');
  const firstOnly = scores || (await poolsByFirstToken(folder));
  const maxTokens = Math.min(MAX_TOKENS, config.max_position_embeddings);
  const sidecar: Sidecar = { kind, mostTokens: maxTokens, ...(await readTokenizer(folder)) };

  return (tensors) => {
    const graph = new Graph(tensors);
    let state = addLayers(graph, config, { firstOnly, maxTokens });
    if (scores) state = graph.linear('classifier', graph.op('Tanh', [graph.linear('pooler.dense', state)]));
    const pooled = graph.op('ReduceMean', [state, graph.integer(1)], { keepdims: 0 });
    return { ...graph.finish(['tokens', 'types', 'positions'], pooled, 'result'), sidecar };
  };
}
