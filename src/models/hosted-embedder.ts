import type { Context } from '../kernel/index.ts';
import { tokensIn } from '../lib/tokens.ts';
import { Secrets } from '../workspace/secrets/secrets.ts';
import { costOf, factsOf } from './catalog.ts';
import type { Embedder } from './embedder.ts';
import { badReply, requestEmbeddings } from './embedding-request.ts';
import type { Embedded, TextKind } from './embedding-wire.ts';
import type { Endpoint } from './endpoint.ts';
import { metered } from './metering.ts';
import { ModelError } from './provider.ts';
import { isPassing, MAX_WAIT_MS, waitToRetry } from './retry.ts';
import { modelSettings } from './settings.ts';

// A token is at least a byte, so these keep within OpenAI's 8,192 tokens a text and 300,000 a request.
const MAX_TEXT_BYTES = 8000;
const MAX_BATCH_BYTES = 300_000;
/** A text this short is not what a server found too long. */
const MIN_CUT_BYTES = 256;

function cut(text: string, bytes: number): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(bytes));
  // Vendors refuse an empty text, and half of a surrogate pair.
  return text.slice(0, read).toWellFormed() || ' ';
}

function* batchesOf(texts: readonly string[], maxTexts: number): Generator<string[]> {
  let batch: string[] = [];
  let bytes = 0;
  for (const text of texts) {
    const size = Buffer.byteLength(text);
    if (batch.length === maxTexts || bytes + size > MAX_BATCH_BYTES) {
      yield batch;
      [batch, bytes] = [[], 0];
    }
    batch.push(text);
    bytes += size;
  }
  if (batch.length > 0) yield batch;
}

export function hostedEmbedder(endpoint: Endpoint, name: string, maxTexts: number): Embedder {
  const id = `${endpoint.provider}/${name}`;
  let width: number | undefined;

  async function send(texts: readonly string[], kind: TextKind, ctx: Context): Promise<Embedded> {
    const { retries } = await ctx.settings(modelSettings);
    const facts = { output: 0, ...(await factsOf(id, ctx)) };
    const bill = ({ tokens }: Embedded) => ({
      usage: tokens === undefined ? undefined : { inputTokens: tokens, outputTokens: 0 },
      costUsd: costOf({ inputTokens: tokens ?? tokensIn(texts), outputTokens: 0 }, facts),
    });
    const request = () => requestEmbeddings(endpoint, name, texts, kind, ctx);
    for (let attempt = 0; ; attempt++) {
      try {
        return await metered(ctx, { role: 'embedder', model: id }, { signal: ctx.signal, request, bill });
      } catch (error) {
        if (!isPassing(error)) throw error;
        const tries = { attempt, retries, maxWaitMs: MAX_WAIT_MS, reached: width !== undefined };
        await waitToRetry(id, error, tries, ctx);
      }
    }
  }

  /** A server's own limits are unknown, so what it finds too long is halved: first the batch, then the text. */
  async function sendOrHalve(texts: readonly string[], kind: TextKind, ctx: Context): Promise<Embedded['vectors']> {
    try {
      return (await send(texts, kind, ctx)).vectors;
    } catch (error) {
      if (!(error instanceof ModelError) || error.code !== 'context_overflow') throw error;
      const half = texts.length >> 1;
      if (half > 0)
        return [
          ...(await sendOrHalve(texts.slice(0, half), kind, ctx)),
          ...(await sendOrHalve(texts.slice(half), kind, ctx)),
        ];
      const [text = ''] = texts;
      const bytes = Buffer.byteLength(text);
      if (bytes <= MIN_CUT_BYTES) throw error;
      return sendOrHalve([cut(text, bytes >> 1)], kind, ctx);
    }
  }

  return {
    id,
    async embed(texts, kind, ctx) {
      const vectors: Float32Array[] = [];
      const secrets = await ctx.require(Secrets);
      const sendable = texts.map((text) => cut(secrets.hide(text), MAX_TEXT_BYTES));
      for (const batch of batchesOf(sendable, maxTexts)) {
        for (const vector of await sendOrHalve(batch, kind, ctx)) {
          width ??= vector.length;
          if (vector.length !== width) throw badReply(endpoint, name, `of ${width} and of ${vector.length} numbers`);
          vectors.push(Float32Array.from(vector));
        }
      }
      return vectors;
    },
  };
}
