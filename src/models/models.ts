import type * as z from 'zod';
import { type Context, isTable, messageOf, toJsonSchema } from '../kernel/index.ts';
import { type Decision, type JsonSchema, notice, type Part, toMessage, warning } from '../protocol/index.ts';
import { Secrets } from '../workspace/secrets/secrets.ts';
import { costOf, openCatalog } from './catalog.ts';
import { createLook } from './look.ts';
import { type Conversation, ModelError } from './provider.ts';
import type { Asked, DecisionRequest, Models } from './roles.ts';
import { type Link, Router } from './router.ts';
import { liftCalls } from './text-calls.ts';

async function decide(link: Link, request: DecisionRequest, ctx: Context): Promise<Decision> {
  const model = link.model.id;
  if (!link.found.noTools) {
    try {
      const { parts: all, finish } = await link.send(request);
      const parts = all.filter((part) => 'text' in part || part.type === 'call');
      return await liftCalls({ model, parts, finish, tier: 'native' }, request.tools);
    } catch (error) {
      if (!(error instanceof ModelError) || error.code !== 'tools_unsupported') throw error;
      link.found.noTools = true;
      ctx.emit(notice(`${model} has no native tool calling, so it will decide in JSON.`));
    }
  }
  return (await import('./structured-decision.ts')).decideByCascade(link, request, ctx);
}

/**
 * A small model lists for as long as its grammar lets it, and vendors differ in which bounds they take. So an array's
 * `localMaxItems` is a bound for a local model alone.
 */
function schemaFor({ name }: Link, schema: z.ZodType): JsonSchema {
  return JSON.parse(JSON.stringify(toJsonSchema(schema)), (_key, value) => {
    if (!isTable(value) || typeof value.localMaxItems !== 'number') return value;
    const { localMaxItems: maxItems, ...rest } = value;
    return name.provider === 'local' ? { ...rest, maxItems } : rest;
  });
}

/** For a request that is not made from a journal, whose text was hidden as it entered. A model's own words stay as they are. */
async function withoutSecrets({ system, messages }: Asked<Conversation>, ctx: Context) {
  const secrets = await ctx.require(Secrets);
  const hideText = <P extends Part>(part: P): P => ('text' in part ? { ...part, text: secrets.hide(part.text) } : part);
  const hide = (part: Part) => (part.type === 'result' ? { ...part, parts: part.parts.map(hideText) } : hideText(part));
  return {
    system: secrets.hide(system),
    messages: messages
      .map(toMessage)
      .map((message) => (message.role === 'assistant' ? message : { ...message, parts: message.parts.map(hide) })),
  };
}

export function createModels(ctx: Context, router = new Router(ctx)): Models & AsyncDisposable {
  const ended = new AbortController();
  return {
    prepare: (role) =>
      router.use(role, async ({ name, model, contextTokens }) => ({
        id: model.id,
        contextTokens,
        isFallback: name.id === 'local/auto',
      })),

    async decide(role, given) {
      const request = {
        ...given,
        ...(given.prefix ? { messages: given.messages.map(toMessage) } : await withoutSecrets(given, ctx)),
      };
      return router.use(role, (link) => decide(link, request, ctx), { canShorten: true });
    },

    in: (inner) => createModels(inner, router.in(inner)),

    look: createLook(router),

    async structured(role, request) {
      const { schema, ...conversation } = { ...request, ...(await withoutSecrets(request, ctx)) };
      const { cascade } = await import('./cascade.ts');
      const { value, tier } = await router.use(role, (link) =>
        cascade(link, { ...conversation, parser: schema, schema: schemaFor(link, schema) }, ctx),
      );
      return { value, tier };
    },

    async unpriced(role) {
      const catalog = await openCatalog(ctx);
      const ids = (await router.chain(role)).map(({ id }) => id);
      return ids.filter((id) => costOf({ inputTokens: 0, outputTokens: 0 }, catalog.factsOf(id)) === undefined);
    },

    async warm(role) {
      const signal = AbortSignal.any([ctx.signal, ended.signal]);
      try {
        await (await router.use(role, async ({ model }) => model)).warm?.(signal);
      } catch (error) {
        if (!signal.aborted) ctx.emit(warning(messageOf(error)));
      }
    },

    [Symbol.asyncDispose]: async () => ended.abort(),
  };
}
