import { definePack, HealthCheck, provide, providePrompts, toFailure } from '../kernel/index.ts';
import { ROLES } from '../protocol/index.ts';
import { checkModel } from './commands/check.ts';
import { discoverModels } from './commands/discover.ts';
import { listModels } from './commands/list.ts';
import { refreshCatalog } from './commands/refresh.ts';
import { route } from './commands/route.ts';
import { localSettings } from './local/settings.ts';
import { Models } from './models.ts';
import { prompts } from './prompts.ts';
import { Provider } from './provider.ts';
import { providedRows } from './providers/hosted.ts';
import { providerSettings } from './providers/settings.ts';
import { checkChain } from './routing/chain.ts';
import { createModels } from './routing/routed-models.ts';
import { openEmbedder } from './search-models.ts';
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
    return (await openEmbedder(ctx, { fetch: false })).id;
  } catch (error) {
    const { code, reason } = toFailure(error);
    // Search still works without vectors.
    if (code === 'no_embedder' || code === 'not_downloaded') return reason;
    throw error;
  }
};

export const modelsPack = definePack({
  name: 'models',
  settings: [modelSettings, providerSettings, localSettings],
  commands: [listModels, checkModel, discoverModels, refreshCatalog, route],
  provides: [
    provide(Models, createModels, { lifetime: 'run' }),
    ...providedRows,
    provide(Provider, async () => (await import('./local/provider.ts')).createLocalProvider(), { name: 'local' }),
    ...providePrompts(prompts),
    provide(HealthCheck, () => checkModels, { name: 'model' }),
    provide(HealthCheck, () => checkEmbedder, { name: 'embedder' }),
  ],
});
