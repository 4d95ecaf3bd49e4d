import { type Candidate, CHAT_MODELS, EMBEDDERS, RERANKERS } from './ranking.ts';

/** What a local model is wanted for, with the words that messages about it use. */
export interface Purpose {
  readonly kind: 'chat' | 'embedder' | 'reranker';
  readonly noun: string;
  /** The models that `local/auto` tries, best first. */
  readonly ranking: readonly Candidate[];
  /** The format that safetensors are converted to. On a CPU, ONNX Runtime encodes over twice as fast as llama.cpp. */
  readonly converted: 'gguf' | 'onnx';
  /** The files that the conversion reads, besides the weights. */
  readonly files: readonly string[];
  /** How to do without this model, as the end of a sentence. */
  readonly otherwise: string;
}

const FILES = ['config.json', 'tokenizer.json'];

export const CHAT: Purpose = {
  kind: 'chat',
  noun: 'model',
  ranking: CHAT_MODELS,
  converted: 'gguf',
  files: [...FILES, 'tokenizer_config.json'],
  otherwise: "set a provider's key, such as ANTHROPIC_API_KEY, or name a model in HEDDLE_MODEL",
};

export const EMBEDDING: Purpose = {
  kind: 'embedder',
  noun: 'embedder',
  ranking: EMBEDDERS,
  converted: 'onnx',
  files: [...FILES, 'modules.json', '1_Pooling/config.json'],
  otherwise: 'name another embedder in HEDDLE_EMBEDDER',
};

export const RERANKING: Purpose = {
  kind: 'reranker',
  noun: 'reranker',
  ranking: RERANKERS,
  converted: 'onnx',
  files: FILES,
  otherwise: 'name another reranker in HEDDLE_RERANKER',
};
