// The parts of onnxruntime-node and @huggingface/tokenizers that Heddle uses. They are installed on first use.

interface Session {
  run(inputs: Record<string, unknown>): Promise<{ result: { data: Float32Array } }>;
  release(): Promise<void>;
}

export interface OnnxModule {
  Tensor: new (type: 'int64', data: BigInt64Array, shape: readonly number[]) => unknown;
  InferenceSession: {
    create(
      path: string,
      options: { intraOpNumThreads?: number; logSeverityLevel: number; extra: object },
    ): Promise<Session>;
  };
}

export interface TokenizersModule {
  Tokenizer: new (
    file: object,
    config: object,
  ) => { encode(text: string, options: { add_special_tokens: false }): { ids: number[] } };
}
