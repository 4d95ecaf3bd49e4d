// What local models are used for, and which ones `local/auto` stands for.

interface Candidate {
  /** A repository on the hub. */
  readonly repo: string;
  /** The memory that it needs with a full context, in bytes. Without it, the model is taken to fit anywhere. */
  readonly memory?: number;
}

/** Repositories that hold only an ONNX export, and the model that each was made from. */
export const ORIGINALS: ReadonlyMap<string, string> = new Map([
  ['Xenova/all-MiniLM-L6-v2', 'sentence-transformers/all-MiniLM-L6-v2'],
]);

export const AUTO = 'auto';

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
  ranking: [
    { repo: 'Qwen/Qwen3-4B-GGUF', memory: 5e9 },
    { repo: 'HuggingFaceTB/SmolLM2-1.7B-Instruct', memory: 4e9 },
    { repo: 'Qwen/Qwen3-0.6B-GGUF', memory: 2.2e9 },
    { repo: 'HuggingFaceTB/SmolLM2-360M-Instruct', memory: 1.2e9 },
  ],
  converted: 'gguf',
  files: [...FILES, 'tokenizer_config.json'],
  otherwise: "set a provider's key, such as ANTHROPIC_API_KEY, or name a model in HEDDLE_MODEL",
};

export const EMBEDDING: Purpose = {
  kind: 'embedder',
  noun: 'embedder',
  ranking: [
    { repo: 'ibm-granite/granite-embedding-small-english-r2' },
    { repo: 'sentence-transformers/all-MiniLM-L6-v2' },
  ],
  converted: 'onnx',
  files: [...FILES, 'modules.json', '1_Pooling/config.json'],
  otherwise: 'name another embedder in HEDDLE_EMBEDDER',
};

export const RERANKING: Purpose = {
  kind: 'reranker',
  noun: 'reranker',
  ranking: [{ repo: 'cross-encoder/ms-marco-MiniLM-L6-v2' }],
  converted: 'onnx',
  files: FILES,
  otherwise: 'name another reranker in HEDDLE_RERANKER',
};
