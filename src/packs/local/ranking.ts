export interface Candidate {
  /** A repository on the hub. */
  readonly repo: string;
  /** The memory that it needs with a full context, in bytes. */
  readonly memory: number;
}

/** The models that `local/auto` tries, best first. */
export const RANKING: readonly Candidate[] = [
  { repo: 'Qwen/Qwen3-4B-GGUF', memory: 5e9 },
  { repo: 'HuggingFaceTB/SmolLM2-1.7B-Instruct', memory: 4e9 },
  { repo: 'Qwen/Qwen3-0.6B-GGUF', memory: 2.2e9 },
  { repo: 'HuggingFaceTB/SmolLM2-360M-Instruct', memory: 1.2e9 },
];

export const AUTO = 'auto';

export const CONTEXT_TOKENS = 8192;
