import { Syntax } from '../../contracts/index.ts';
import { definePack, provide } from '../../kernel/index.ts';
import { MapCache, openCache } from './cache.ts';
import { codeMap } from './code-map.ts';

export const codePack = definePack({
  name: 'code',
  commands: [codeMap],
  provides: [provide(MapCache, openCache), provide(Syntax, async () => (await import('./syntax.ts')).syntax)],
});
