import { HealthCheck, Models, Provider, providePrompts } from '../../contracts/index.ts';
import { definePack, provide } from '../../kernel/index.ts';
import { chainFor } from './chain.ts';
import { hostedProvider } from './hosted.ts';
import { createModels } from './models.ts';
import { prompts } from './prompts.ts';
import { modelSettings } from './settings.ts';
import { providerSettings, VENDORS } from './vendors.ts';

const checkModel: HealthCheck = async (ctx) => {
  const found: string[] = [];
  for (const { id, provider, name } of await chainFor('agent', ctx)) {
    found.push(`${id} ${(await (await ctx.require(Provider, provider)).check(name, ctx)) ?? ''}`.trim());
  }
  return found.join(', then ');
};

export const modelsPack = definePack({
  name: 'models',
  settings: [modelSettings, providerSettings],
  provides: [
    provide(Models, createModels, { lifetime: 'run' }),
    ...Object.entries(VENDORS).map(([name, vendor]) => provide(Provider, () => hostedProvider(name, vendor), { name })),
    ...providePrompts(prompts),
    provide(HealthCheck, () => checkModel, { name: 'model' }),
  ],
});
