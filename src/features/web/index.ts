import { definePack, HealthCheck, provide } from 'heddle/pack';
import { fetchPage, LongPages } from './fetch.ts';
import { Gateway } from './gateway-contract.ts';
import { searchSettings, webSettings } from './settings.ts';
import { checkSearch, webSearch } from './web-search.ts';

export const webPack = definePack({
  name: 'web',
  settings: [webSettings, searchSettings],
  commands: [fetchPage, webSearch],
  provides: [
    provide(Gateway, async (ctx) => (await import('./gateway.ts')).createGateway(ctx), { lifetime: 'run' }),
    provide(LongPages, () => new Map(), { lifetime: 'run' }),
    provide(HealthCheck, () => checkSearch, { name: 'web search' }),
  ],
});
