import { CallHook, definePack, HealthCheck, provide, RunHooks } from 'heddle/pack';
import { packSettings } from './packs/added.ts';
import { packsAdd, packsDoctor, packsLink, packsList, packsNew, packsRemove } from './packs/commands.ts';
import { guardPackFolders, packsHealth, warnOfAbsentPacks } from './packs/hooks.ts';

export { type AddedPacks, addedPacks, withoutUnclaimed } from './packs/added.ts';
export { loadAddedPacks } from './packs/hooks.ts';

export const extendPack = definePack({
  name: 'extend',
  settings: [packSettings],
  commands: [packsAdd, packsRemove, packsList, packsDoctor, packsNew, packsLink],
  provides: [
    provide(HealthCheck, () => packsHealth, { name: 'packs' }),
    provide(RunHooks, () => ({ beforeStart: warnOfAbsentPacks }), { name: 'packs' }),
    provide(CallHook, () => guardPackFolders, { name: 'packs' }),
  ],
});
