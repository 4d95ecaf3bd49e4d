import { type Decision, type DecisionRequest, ModelError, type Models, notice } from '../../contracts/index.ts';
import { type Context, toJsonSchema } from '../../kernel/index.ts';
import { type Link, Router } from './router.ts';

async function decide(link: Link, request: DecisionRequest, ctx: Context): Promise<Decision> {
  const model = link.model.id;
  if (!link.found.noTools) {
    try {
      const { parts, finish } = await link.send(request);
      return { model, parts, finish, tier: 'native' };
    } catch (error) {
      if (!(error instanceof ModelError) || error.code !== 'tools_unsupported') throw error;
      link.found.noTools = true;
      ctx.emit(notice(`${model} has no native tool calling, so it will decide in JSON.`));
    }
  }
  return (await import('./structured-decision.ts')).decideByCascade(link, request, ctx);
}

export function createModels(ctx: Context): Models {
  const router = new Router(ctx);
  return {
    prepare: (role) => router.use(role, async ({ model }) => model),
    decide: (role, request) => router.use(role, (link) => decide(link, request, ctx)),
    async structured(role, { schema, ...conversation }) {
      const { cascade } = await import('./cascade.ts');
      const wanted = { ...conversation, parser: schema, schema: toJsonSchema(schema) };
      const { value, tier } = await router.use(role, (link) => cascade(link, wanted, ctx));
      return { value, tier };
    },
  };
}
