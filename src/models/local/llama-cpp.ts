import { pathToFileURL } from 'node:url';
import { type Context, HeddleError, messageOf } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { entryOf } from './runtime.ts';
import { threadsOf } from './settings.ts';

// The part of node-llama-cpp that Heddle uses. The package is installed on first use, so its own types are not at hand.

export type ChatItem =
  | { readonly type: 'system' | 'user'; readonly text: string }
  | { readonly type: 'model'; readonly response: readonly string[] };

interface EncodingOptions {
  readonly contextSize: number;
  readonly batchSize: number;
  readonly threads?: number;
}

export interface LlamaModel {
  readonly trainContextSize: number;
  readonly tokenizer: unknown;
  readonly tokens: { readonly bos: number; readonly shouldPrependBosToken: boolean };
  readonly fileInfo: { readonly architectureMetadata: { readonly pooling_type?: number } };
  readonly fileInsights: { readonly supportsRanking: boolean };
  tokenize(text: string): number[];
  createEmbeddingContext(
    options: EncodingOptions,
  ): Promise<{ getEmbeddingFor(tokens: number[]): Promise<{ vector: readonly number[] }> }>;
  createRankingContext(options: EncodingOptions): Promise<{ rank(query: number[], text: number[]): Promise<number> }>;
  createContext(options: {
    contextSize: number;
    threads?: number;
  }): Promise<{ readonly contextSize: number; getSequence(): unknown }>;
}

export interface Llama {
  loadModel(options: { modelPath: string; loadSignal: AbortSignal }): Promise<LlamaModel>;
  createGrammarForJsonSchema(schema: object): Promise<unknown>;
  dispose(): Promise<void>;
}

export interface ChatWrapper {
  generateContextState(options: { chatHistory: readonly ChatItem[] }): {
    contextText: { tokenize(tokenizer: unknown): unknown[] };
  };
}

export interface LlamaChat {
  generateResponse(
    history: readonly ChatItem[],
    options: {
      grammar: unknown;
      signal: AbortSignal;
      maxTokens: number;
      temperature: number;
      repeatPenalty: false;
      onTextChunk(text: string): void;
      onToken(tokens: readonly unknown[]): void;
    },
  ): Promise<{ response: string; metadata: { stopReason: string } }>;
}

interface LlamaModule {
  getLlama(options: {
    build: 'never';
    skipDownload: true;
    progressLogs: false;
    maxThreads?: number;
    logger(level: string, message: string): void;
  }): Promise<Llama>;
  resolveChatWrapper(model: LlamaModel, options: { customWrapperSettings: object; warningLogs: false }): ChatWrapper;
  LlamaChat: new (options: { contextSequence: unknown; chatWrapper: ChatWrapper }) => LlamaChat;
}

interface Loaded {
  readonly runtime: LlamaModule;
  readonly llama: Llama;
  readonly model: LlamaModel;
  readonly threads: number | undefined;
}

/** Loads a GGUF file, and has `prepare` make something of it. The result owns `llama`. */
export async function loadGguf<T>(ctx: Context, path: string, prepare: (loaded: Loaded) => Promise<T>): Promise<T> {
  const runtime: LlamaModule = await import(pathToFileURL(await entryOf(ctx, 'gguf')).href);
  const threads = await threadsOf(ctx);
  let complaint = '';
  let llama: Llama | undefined;
  try {
    const logger = (level: string, message: string) => {
      if (level === 'error') complaint ||= message;
    };
    llama = await runtime.getLlama({
      build: 'never',
      skipDownload: true,
      progressLogs: false,
      maxThreads: threads,
      logger,
    });
    const model = await llama.loadModel({ modelPath: path, loadSignal: ctx.signal });
    return await prepare({ runtime, llama, model, threads });
  } catch (error) {
    await llama?.dispose();
    ctx.signal.throwIfAborted();
    const cause = oneLine(complaint || messageOf(error), 300).replace(/\.$/, '');
    throw new HeddleError(
      'not_ready',
      `Cannot load ${path} as a model: ${cause}. It must be a whole GGUF file that fits in memory.`,
    );
  }
}
