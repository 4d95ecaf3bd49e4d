import type * as z from 'zod';
import { type Context, isTable, messageOf, toJsonSchema } from '../../kernel/index.ts';
import { type Decision, type JsonSchema, notice, type Part, textOf, toMessage, warning } from '../../protocol/index.ts';
import { runSecrets } from '../../workspace/secrets/secrets.ts';
import { openCatalog } from '../catalog/catalog.ts';
import { costOf } from '../catalog/facts.ts';
import type { Asked, DecisionRequest, Models } from '../models.ts';
import { type Conversation, type Model, ModelError } from '../provider.ts';
import { modelSettings } from '../settings.ts';
import { recoverTextCalls } from '../structured/text-calls.ts';
import { type RoutedModel, Router } from './router.ts';

// The `Models` that a run gets.

const cannotSee = (ids: readonly string[]) =>
  new ModelError(
    'pictures_unsupported',
    `${ids.join(' and ')} ${ids.length > 1 ? 'take' : 'takes'} no pictures. Set HEDDLE_MODEL_VISION to a model that does.`,
  );

const sightOf = ({ sees = false, isSightAssumed }: Model) => (isSightAssumed ? undefined : sees);

async function look(router: Router, { system, question, picture }: Parameters<Models['look']>[0]): Promise<string> {
  const { withoutVision } = router.known;
  const chain = await router.chain('vision');
  // Opening the local provider's model would load it, and perhaps download it, to no purpose.
  const among = chain.filter(({ id, provider }) => provider !== 'local' && !withoutVision.has(id));
  if (among.length === 0) throw cannotSee(chain.map(({ id }) => id));
  const messages = [toMessage({ role: 'user', text: question, pictures: [picture] })];
  async function ask({ name, model, send }: RoutedModel) {
    try {
      if (!model.sees) throw cannotSee([name.id]);
      return textOf((await send({ system, messages })).parts).trim();
    } catch (error) {
      if (error instanceof ModelError && error.code === 'pictures_unsupported') withoutVision.add(name.id);
      throw error;
    }
  }
  return router.use('vision', ask, { among });
}

async function decide(routed: RoutedModel, request: DecisionRequest, ctx: Context): Promise<Decision> {
  const model = routed.model.id;
  if (!routed.learned.noTools) {
    try {
      const { parts: all, finish } = await routed.send(request);
      const parts = all.filter((part) => 'text' in part || part.type === 'call');
      return await recoverTextCalls({ model, parts, finish, tier: 'native' }, request.tools);
    } catch (error) {
      if (!(error instanceof ModelError) || error.code !== 'tools_unsupported') throw error;
      routed.learned.noTools = true;
      ctx.emit(notice(`${model} has no native tool calling, so it will decide in JSON.`));
    }
  }
  return (await import('../structured/json-decision.ts')).decideInJson(routed, request, ctx);
}

/**
 * A small model goes on for as long as its grammar lets it, and vendors differ in which bounds they take. So the bounds
 * under `ifLocal` in a schema's meta are for a local model alone.
 */
function schemaFor({ name }: RoutedModel, schema: z.ZodType): JsonSchema {
  return JSON.parse(JSON.stringify(toJsonSchema(schema)), (_key, value) => {
    if (!isTable(value) || !isTable(value.ifLocal)) return value;
    const { ifLocal, ...rest } = value;
    return name.provider === 'local' ? { ...rest, ...ifLocal } : rest;
  });
}

/** For a request that is not made from a journal, whose text was hidden as it entered. A model's own words stay as they are. */
async function withoutSecrets({ system, messages }: Asked<Conversation>, ctx: Context) {
  const secrets = await ctx.require(runSecrets);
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
    async prepare(role) {
      const settings = await ctx.settings(modelSettings);
      return router.use(role, async ({ name, model, contextTokens }) => ({
        id: model.id,
        contextTokens,
        isFallback: name.id === 'local/auto',
        seesPictures: router.known.withoutVision.has(name.id) ? false : sightOf(model),
        hasVisionRole: settings.vision !== undefined && settings.vision !== (settings[role] ?? settings.agent),
      }));
    },

    async decide(role, given) {
      const request = {
        ...given,
        ...(given.prefix ? { messages: given.messages.map(toMessage) } : await withoutSecrets(given, ctx)),
      };
      return router.use(role, (routed) => decide(routed, request, ctx), { canShorten: true, mayWait: true });
    },

    in: (inner) => createModels(inner, new Router(inner, router.known)),

    look: (request) => look(router, request),

    async viewer(usage) {
      const catalog = await openCatalog(ctx);
      const chain = await router.chain('vision');
      const id = chain.find(({ id, provider }) => provider !== 'local' && catalog.factsOf(id).pictures !== false)?.id;
      return id === undefined ? undefined : { id, costUsd: costOf(usage, catalog.factsOf(id)) };
    },

    async structured(role, request) {
      const { schema, ...conversation } = { ...request, ...(await withoutSecrets(request, ctx)) };
      const { cascade } = await import('../structured/cascade.ts');
      const { value, tier } = await router.use(
        role,
        (routed) => cascade(routed, { ...conversation, parser: schema, schema: schemaFor(routed, schema) }, ctx),
        { mayWait: role === 'judge' },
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
