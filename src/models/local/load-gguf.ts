import { pathToFileURL } from 'node:url';
import { type Context, HeddleError, messageOf } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import type { Llama, LlamaModel, LlamaModule } from './llama.ts';
import { entryOf } from './runtime.ts';
import { threadsOf } from './settings.ts';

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
