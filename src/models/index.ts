import { definePack, HealthCheck, provide, providePrompts, toFailure } from '../kernel/index.ts';
import { ROLES } from '../protocol/index.ts';
import { checkChain } from './chain.ts';
import { checkModel } from './check.ts';
import { SearchModels } from './embedder.ts';
import { listModels } from './list-models.ts';
import { createModels } from './models.ts';
import { prompts } from './prompts.ts';
import { providerSettings } from './provider-settings.ts';
import { providedRows } from './providers.ts';
import { refreshCatalog } from './refresh-catalog.ts';
import { Models } from './roles.ts';
import { route } from './route.ts';
import { modelSettings } from './settings.ts';

const checkModels: HealthCheck = async (ctx) => {
  const found = new Set<string>();
  for (const role of ROLES) {
    for (const model of await checkChain(role, ctx)) {
      if ('error' in model) throw model.error;
      found.add(`${model.id} ${model.where}`);
    }
  }
  return [...found].join(', ');
};

const checkEmbedder: HealthCheck = async (ctx) => {
  try {
    return (await (await ctx.require(SearchModels)).embedder(ctx, { fetch: false })).id;
  } catch (error) {
    const { code, reason } = toFailure(error);
    // Search still works without vectors.
    if (code === 'no_embedder' || code === 'not_downloaded') return reason;
    throw error;
  }
};

export const modelsPack = definePack({
  name: 'models',
  settings: [modelSettings, providerSettings],
  commands: [listModels, checkModel, refreshCatalog, route],
  provides: [
    provide(Models, createModels, { lifetime: 'run' }),
    provide(SearchModels, async () => (await import('./search-models.ts')).searchModels),
    ...providedRows,
    ...providePrompts(prompts),
    provide(HealthCheck, () => checkModels, { name: 'model' }),
    provide(HealthCheck, () => checkEmbedder, { name: 'embedder' }),
  ],
});
