import { definePack, provide } from 'heddle/pack';
import { MapCache, openCache } from './cache.ts';
import { codeMap } from './code-map.ts';
import { Syntax } from './syntax-contract.ts';

export const codePack = definePack({
  name: 'code',
  commands: [codeMap],
  provides: [provide(MapCache, openCache), provide(Syntax, async () => (await import('./syntax.ts')).syntax)],
});
