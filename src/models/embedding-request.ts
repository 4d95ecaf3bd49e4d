import * as z from 'zod';
import type { Context } from '../kernel/index.ts';
import { oneLine } from '../lib/clip.ts';
import { parseJson } from '../lib/json.ts';
import { type Embedded, type TextKind, wireOf } from './embedding-wire.ts';
import type { Endpoint } from './endpoint.ts';
import { ModelError } from './provider.ts';
import { withinIdleLimit } from './stall.ts';

const faultBody = z.object({
  error: z.union([z.string().transform((message) => ({ message })), z.looseObject({ message: z.string() })]),
});

export function badReply({ provider, urlSetting }: Endpoint, name: string, problem: string): ModelError {
  const advice = `Check that it is an embedding model, and the address in ${urlSetting}.`;
  return new ModelError('request_rejected', `${provider}/${name} sent unusable embeddings (${problem}). ${advice}`);
}

function post(endpoint: Endpoint, name: string, texts: readonly string[], kind: TextKind, ctx: Context) {
  const { path, body } = wireOf(endpoint).request(endpoint, name, texts, kind);
  return withinIdleLimit(endpoint, name, ctx, async (signal) => {
    const response = await endpoint.fetch(`${endpoint.baseUrl}/${path}`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(body),
      signal,
    });
    const responseBody = await response.text();
    const reply = parseJson(responseBody);
    const data = faultBody.safeParse(reply).data?.error;
    if (response.ok && !data) return reply;
    // In the shape of the AI SDK's errors. OpenRouter can report a fault, with its own code, under status 200.
    throw Object.assign(new Error(response.statusText), data, {
      statusCode: response.ok ? undefined : response.status,
      responseHeaders: Object.fromEntries(response.headers),
      responseBody,
      data,
    });
  });
}

/** Makes one request, and never retries. Throws a `ModelError`. */
export async function requestEmbeddings(...request: Parameters<typeof post>): Promise<Embedded> {
  const [endpoint, name, texts] = request;
  const { data, error } = wireOf(endpoint).reply.safeParse(await post(...request));
  if (error) throw badReply(endpoint, name, oneLine(z.prettifyError(error).replace(/[✖→] /g, ''), 120));
  if (data.vectors.length !== texts.length)
    throw badReply(endpoint, name, `${data.vectors.length} for ${texts.length} texts`);
  return data;
}
