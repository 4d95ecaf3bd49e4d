import * as z from 'zod';
import type { Context, HttpResponse } from '../../kernel/index.ts';
import { parseJson } from '../../lib/json.ts';
import { ModelError } from '../provider.ts';
import type { Endpoint } from '../providers/endpoint.ts';
import { modelSettings } from '../settings.ts';
import { explainFault } from './errors.ts';
import { IDLE_SECONDS } from './stall.ts';

// For the requests that no package makes: embeddings, and Ollama's own API.

const errorBody = z.object({
  error: z.union([z.string().transform((message) => ({ message })), z.looseObject({ message: z.string() })]),
});

/** A GET if there is no body. */
export const sendJson = (endpoint: Endpoint, url: string, body: object | undefined, signal?: AbortSignal) =>
  endpoint.fetch(url, {
    signal,
    ...(body && { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) }),
  });

/** It throws in the shape of the AI SDK's errors. OpenRouter can report a fault, with its own code, under status 200. */
export async function readJson(response: HttpResponse): Promise<unknown> {
  const responseBody = await response.text();
  const reply = parseJson(responseBody);
  const data = errorBody.safeParse(reply).data?.error;
  if (response.ok && !data) return reply;
  throw Object.assign(new Error(response.statusText), data, {
    statusCode: response.ok ? undefined : response.status,
    responseHeaders: Object.fromEntries(response.headers),
    responseBody,
    data,
  });
}

/** Makes one request, within `idle_seconds`. Throws a `ModelError`, unless it is cancelled. */
export async function requestJson(endpoint: Endpoint, url: string, body: object | undefined, ctx: Context) {
  const seconds = (await ctx.settings(modelSettings)).idle_seconds ?? IDLE_SECONDS;
  const late = AbortSignal.timeout(Math.ceil(seconds * 1000));
  try {
    return await readJson(await sendJson(endpoint, url, body, AbortSignal.any([ctx.signal, late])));
  } catch (error) {
    ctx.signal.throwIfAborted();
    if (late.aborted) throw new ModelError('unavailable', `${endpoint.id} did not answer in ${seconds} s.`);
    throw explainFault(error, endpoint);
  }
}
