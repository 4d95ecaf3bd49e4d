import { type Context, Http } from '../kernel/index.ts';
import { toMessage } from '../protocol/index.ts';
import { type Facts, factsOf } from './catalog.ts';
import { collectReply } from './collect.ts';
import { converse } from './converse.ts';
import { dialectOf } from './dialect.ts';
import { type Endpoint, endpointOf } from './endpoint.ts';
import { explainFault } from './faults.ts';
import type { Model, Provider } from './provider.ts';
import { providerRows, type Row } from './provider-settings.ts';
import { lacking, modelSettings } from './settings.ts';
import { watchForStall } from './stall.ts';

/** What is known of a model. Ollama is asked, since the window is whatever it loads the model with. */
async function factsFor(endpoint: Endpoint, name: string, chosen: number | undefined, ctx: Context): Promise<Facts> {
  const known = await factsOf(`${endpoint.provider}/${name}`, ctx);
  if (endpoint.vendor.protocol !== 'ollama') return { ...known, context_tokens: chosen };
  const said = await (await import('./ollama-facts.ts')).ollamaFacts(endpoint, name, chosen, ctx);
  return { ...said, ...known, context_tokens: said.context_tokens };
}

/** The provider for one of `providerRows`. */
export function hostedProvider(provider: string): Provider {
  const rowOf = async (ctx: Context) => (await providerRows(ctx)).get(provider) as Row;
  return {
    async embedder(name, ctx) {
      const { embeddingBatch } = (await rowOf(ctx)).vendor;
      if (!embeddingBatch) throw lacking(provider, 'embedder');
      const endpoint = await endpointOf(provider, name, ctx, 'HEDDLE_EMBEDDER');
      return (await import('./hosted-embedder.ts')).hostedEmbedder(endpoint, name, embeddingBatch);
    },

    async defaultModel(ctx) {
      // A cloud's own credentials do not count, since people have them for other reasons.
      const { vendor, given } = await rowOf(ctx);
      return given.api_key || given.auth_token ? vendor.defaultModel : undefined;
    },

    async check(name, ctx) {
      return `at ${(await endpointOf(provider, name, ctx)).baseUrl}`;
    },

    async open(name, ctx, options): Promise<Model> {
      const id = `${provider}/${name}`;
      const endpoint = await endpointOf(provider, name, ctx);
      const { idle_seconds } = await ctx.settings(modelSettings);
      const http = await ctx.require(Http);
      const facts = await factsFor(endpoint, name, options.contextTokens, ctx);
      const contextTokens = facts.context_tokens;
      const dialect = dialectOf(endpoint, name, facts);
      const send = await converse(endpoint, name, dialect);
      return {
        id,
        contextTokens,
        nativeTools: facts.tools !== false,
        sees: facts.pictures !== false,
        async warm(signal) {
          try {
            // Any reply will do: the connection stays open for the next request.
            await (await http.fetch(endpoint.baseUrl, { method: 'HEAD', signal })).text();
          } catch (error) {
            throw explainFault(error, id, endpoint);
          }
        },
        async generate(request) {
          const ended = new AbortController();
          const cancel = () => ended.abort(request.signal.reason);
          using stall = watchForStall(id, idle_seconds, (error) => ended.abort(error), ctx);
          const mayHoldCall = dialect.holdsCalls && Boolean(request.tools?.length);
          const onActivity = (isWriting: boolean) => stall.progress(isWriting && !mayHoldCall);
          request.signal.addEventListener('abort', cancel);
          try {
            request.signal.throwIfAborted();
            return await send(
              { ...request, messages: request.messages.map(toMessage), signal: ended.signal },
              (stream) => collectReply(stream, { onDelta: request.onDelta, onActivity }),
            );
          } catch (error) {
            ended.signal.throwIfAborted();
            ended.abort();
            throw explainFault(error, id, endpoint);
          } finally {
            request.signal.removeEventListener('abort', cancel);
          }
        },
      };
    },
  };
}
