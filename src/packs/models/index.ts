import { HealthCheck, Models, Provider, providePrompts, ROLES } from '../../contracts/index.ts';
import { definePack, provide } from '../../kernel/index.ts';
import { checkChain } from './chain.ts';
import { hostedProvider } from './hosted.ts';
import { listModels } from './list-models.ts';
import { createModels } from './models.ts';
import { prompts } from './prompts.ts';
import { route } from './route.ts';
import { modelSettings } from './settings.ts';
import { providerSettings, VENDORS } from './vendors.ts';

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

export const modelsPack = definePack({
  name: 'models',
  settings: [modelSettings, providerSettings],
  commands: [listModels, route],
  provides: [
    provide(Models, createModels, { lifetime: 'run' }),
    ...Object.entries(VENDORS).map(([name, vendor]) => provide(Provider, () => hostedProvider(name, vendor), { name })),
    ...providePrompts(prompts),
    provide(HealthCheck, () => checkModels, { name: 'model' }),
  ],
});
