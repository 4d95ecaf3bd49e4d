import * as z from 'zod';
import type { Endpoint } from './endpoint.ts';

export type TextKind = 'query' | 'passage';

export interface Embedded {
  readonly vectors: readonly (readonly number[])[];
  readonly tokens?: number;
}

/** How one protocol asks for embeddings. The AI SDK's clients are not used, because they drop each vector's index. */
interface Wire {
  request(endpoint: Endpoint, name: string, texts: readonly string[], kind: TextKind): { path: string; body: object };
  readonly reply: z.ZodType<Embedded>;
}

const vector = z.array(z.number()).min(1);
const count = z.number().min(0).optional().catch(undefined);

const openAi: Wire = {
  request: ({ provider }, model, input, kind) => ({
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
  request(_endpoint, name, texts, kind) {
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

export const wireOf = ({ vendor }: Endpoint): Wire => (vendor.protocol === 'google' ? google : openAi);
