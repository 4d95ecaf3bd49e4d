import { definePack, provide } from '../../kernel/index.ts';
import { Provider } from '../provider.ts';
import { localSettings } from './settings.ts';

export const localPack = definePack({
  name: 'local',
  settings: [localSettings],
  provides: [provide(Provider, async () => (await import('./provider.ts')).createLocalProvider(), { name: 'local' })],
});
