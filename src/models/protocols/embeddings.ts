import * as z from 'zod';
import type { Context } from '../../kernel/index.ts';
import { batchesOf } from '../../lib/batches.ts';
import { oneLine } from '../../lib/clip.ts';
import { tokensIn } from '../../lib/tokens.ts';
import { runSecrets } from '../../workspace/secrets/secrets.ts';
import { factsOf } from '../catalog/catalog.ts';
import { costOf } from '../catalog/facts.ts';
import { metered } from '../metering/meter.ts';
import { type Embedder, ModelError } from '../provider.ts';
import type { Endpoint } from '../providers/endpoint.ts';
import { withRetries } from '../routing/retry.ts';
import { modelSettings } from '../settings.ts';
import { requestJson } from './json-request.ts';

type TextKind = 'query' | 'passage';

interface Embedded {
  readonly vectors: readonly (readonly number[])[];
  readonly tokens?: number;
}

/** How one protocol asks for embeddings. The AI SDK's clients are not used, because they drop each vector's index. */
interface Wire {
  request(endpoint: Endpoint, texts: readonly string[], kind: TextKind): { path: string; body: object };
  readonly reply: z.ZodType<Embedded>;
}

const vector = z.array(z.number()).min(1);
const count = z.number().min(0).optional().catch(undefined);

const openAi: Wire = {
  request: ({ provider, model }, input, kind) => ({
    path: 'embeddings',
    body: {
      model,
      input,
      encoding_format: 'float',
      ...(provider === 'openrouter' && { input_type: kind === 'query' ? 'search_query' : 'search_document' }),
    },
  }),
  reply: z
    .object({
      data: z
        .array(z.object({ index: z.int().nullish(), embedding: vector }))
        .transform((items) => items.map(({ index, embedding }, place) => ({ index: index ?? place, embedding })))
        .transform((items) => items.toSorted((a, b) => a.index - b.index))
        .refine((items) => items.every(({ index }, place) => index === place), 'an index is missing or repeated'),
      usage: z.object({ prompt_tokens: count }).nullish(),
    })
    .transform(({ data, usage }) => ({
      vectors: data.map(({ embedding }) => embedding),
      tokens: usage?.prompt_tokens,
    })),
};

const google: Wire = {
  request({ model: name }, texts, kind) {
    const model = name.includes('/') ? name : `models/${name}`;
    const taskType = kind === 'query' ? 'RETRIEVAL_QUERY' : 'RETRIEVAL_DOCUMENT';
    return {
      path: `${model}:batchEmbedContents`,
      body: { requests: texts.map((text) => ({ model, content: { parts: [{ text }] }, taskType })) },
    };
  },
  reply: z
    .object({
      embeddings: z.array(z.object({ values: vector })),
      usageMetadata: z.object({ promptTokenCount: count }).nullish(),
    })
    .transform(({ embeddings, usageMetadata }) => ({
      vectors: embeddings.map(({ values }) => values),
      tokens: usageMetadata?.promptTokenCount,
    })),
};

function badReply({ id, urlSetting }: Endpoint, problem: string): ModelError {
  const advice = `Check that it is an embedding model, and the address in ${urlSetting}.`;
  return new ModelError('request_rejected', `${id} sent unusable embeddings (${problem}). ${advice}`);
}

/** Makes one request, and never retries. Throws a `ModelError`. */
async function requestEmbeddings(endpoint: Endpoint, texts: readonly string[], kind: TextKind, ctx: Context) {
  const wire = endpoint.protocol === 'google' ? google : openAi;
  const { path, body } = wire.request(endpoint, texts, kind);
  const { data, error } = wire.reply.safeParse(await requestJson(endpoint, `${endpoint.baseUrl}/${path}`, body, ctx));
  if (error) throw badReply(endpoint, oneLine(z.prettifyError(error).replace(/[✖→] /g, ''), 120));
  if (data.vectors.length !== texts.length)
    throw badReply(endpoint, `${data.vectors.length} for ${texts.length} texts`);
  return data;
}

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

export function hostedEmbedder(endpoint: Endpoint, maxTexts: number): Embedder {
  const { id } = endpoint;
  const limits = { maxItems: maxTexts, maxSize: MAX_BATCH_BYTES, sizeOf: (text: string) => Buffer.byteLength(text) };
  let width: number | undefined;

  async function send(texts: readonly string[], kind: TextKind, ctx: Context): Promise<Embedded> {
    const { retries } = await ctx.settings(modelSettings);
    const facts = { output: 0, ...(await factsOf(id, ctx)) };
    const bill = ({ tokens }: Embedded) => ({
      usage: tokens === undefined ? undefined : { inputTokens: tokens, outputTokens: 0 },
      costUsd: costOf({ inputTokens: tokens ?? tokensIn(texts), outputTokens: 0 }, facts),
    });
    const request = () => requestEmbeddings(endpoint, texts, kind, ctx);
    const attempt = () => metered(ctx, { role: 'embedder', model: id }, { signal: ctx.signal, request, bill });
    return withRetries(id, attempt, async () => ({ retries, reached: width !== undefined }), ctx);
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
      const secrets = await ctx.require(runSecrets);
      const sendable = texts.map((text) => cut(secrets.hide(text), MAX_TEXT_BYTES));
      for (const batch of batchesOf(sendable, limits)) {
        for (const vector of await sendOrHalve(batch, kind, ctx)) {
          width ??= vector.length;
          if (vector.length !== width) throw badReply(endpoint, `of ${width} and of ${vector.length} numbers`);
          vectors.push(Float32Array.from(vector));
        }
      }
      return vectors;
    },
  };
}
