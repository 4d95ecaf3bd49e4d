import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { type Context, HeddleError, messageOf } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { type Encoder, fitPair, headOf, type Sidecar } from './encoder.ts';
import type { Purpose } from './purposes.ts';
import { entryOf, TOKENIZERS } from './runtime.ts';
import { threadsOf } from './settings.ts';
import { sidecarOf, type Weights } from './weights.ts';

// The parts of onnxruntime-node and @huggingface/tokenizers that Heddle uses. They are installed on first use.

interface Session {
  run(inputs: Record<string, unknown>): Promise<{ result: { data: Float32Array } }>;
  release(): Promise<void>;
}

interface OnnxModule {
  Tensor: new (type: 'int64', data: BigInt64Array, shape: readonly number[]) => unknown;
  InferenceSession: {
    create(
      path: string,
      options: { intraOpNumThreads?: number; logSeverityLevel: number; extra: object },
    ): Promise<Session>;
  };
}

interface TokenizersModule {
  Tokenizer: new (
    file: object,
    config: object,
  ) => { encode(text: string, options: { add_special_tokens: false }): { ids: number[] } };
}

const FATAL_ONLY = 4;

async function load(entry: string, path: string, sidecar: Sidecar, threads?: number): Promise<Encoder> {
  // Otherwise the runtime reports its use to Microsoft. It reads this from the process's own environment, as it loads.
  process.env.ORT_DISABLE_TELEMETRY = '1';
  const require = createRequire(entry);
  const { InferenceSession, Tensor }: OnnxModule = require(entry);
  const { Tokenizer }: TokenizersModule = require(TOKENIZERS);
  const { mostTokens: maxTokens, start, end } = sidecar;
  const tokenizer = new Tokenizer(sidecar.tokenizer, {});
  const session = await InferenceSession.create(path, {
    intraOpNumThreads: threads,
    logSeverityLevel: FATAL_ONLY,
    // Threads that spin while they wait starve each other on a busy machine.
    extra: { session: { intra_op: { allow_spinning: '0' } } },
  });

  const tokenise = (text: string) => tokenizer.encode(headOf(text, maxTokens), { add_special_tokens: false }).ids;
  async function run(first: readonly number[], second: readonly number[] = []): Promise<Float32Array> {
    const tokens = [...first, ...second];
    const row = (values: readonly number[]) =>
      new Tensor('int64', BigInt64Array.from(values, BigInt), [1, values.length]);
    const { result } = await session.run({
      tokens: row(tokens),
      types: row(tokens.map((_, i) => Number(i >= first.length))),
      positions: row([...tokens.keys()]),
    });
    return result.data;
  }

  return {
    embed: (text) => run([start, ...tokenise(text).slice(0, maxTokens - 2), end]),
    async score(query, text) {
      const [first, second] = fitPair(tokenise(query), tokenise(text), maxTokens - 3);
      const [score = Number.NaN] = await run([start, ...first, end], [...second, end]);
      return score;
    },
    [Symbol.asyncDispose]: () => session.release(),
  };
}

/** Loads a model that Heddle converted. Undefined if it was converted for another purpose. */
export async function loadOnnxEncoder(ctx: Context, { path }: Weights, purpose: Purpose): Promise<Encoder | undefined> {
  const entry = await entryOf(ctx, 'onnx');
  const threads = await threadsOf(ctx);
  try {
    const sidecar: Sidecar = JSON.parse(await readFile(sidecarOf(path), 'utf8'));
    return sidecar.kind === purpose.kind ? await load(entry, path, sidecar, threads) : undefined;
  } catch (error) {
    const cause = oneLine(messageOf(error), 300).replace(/\.$/, '');
    const advice = `Delete it and run again to fetch it afresh, or ${purpose.otherwise}.`;
    throw new HeddleError('not_ready', `Cannot load ${path}: ${cause}. ${advice}`);
  }
}
