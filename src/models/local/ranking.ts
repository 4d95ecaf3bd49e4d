export interface Candidate {
  /** A repository on the hub. */
  readonly repo: string;
  /** The memory that it needs with a full context, in bytes. Without it, the model is taken to fit anywhere. */
  readonly memory?: number;
}

export const CHAT_MODELS: readonly Candidate[] = [
  { repo: 'Qwen/Qwen3-4B-GGUF', memory: 5e9 },
  { repo: 'HuggingFaceTB/SmolLM2-1.7B-Instruct', memory: 4e9 },
  { repo: 'Qwen/Qwen3-0.6B-GGUF', memory: 2.2e9 },
  { repo: 'HuggingFaceTB/SmolLM2-360M-Instruct', memory: 1.2e9 },
];

export const EMBEDDERS: readonly Candidate[] = [
  { repo: 'ibm-granite/granite-embedding-small-english-r2' },
  { repo: 'sentence-transformers/all-MiniLM-L6-v2' },
];

export const RERANKERS: readonly Candidate[] = [{ repo: 'cross-encoder/ms-marco-MiniLM-L6-v2' }];

/** Repositories that hold only an ONNX export, and the model that each was made from. */
export const ORIGINALS: ReadonlyMap<string, string> = new Map([
  ['Xenova/all-MiniLM-L6-v2', 'sentence-transformers/all-MiniLM-L6-v2'],
]);

export const AUTO = 'auto';

export const CONTEXT_TOKENS = 8192;
