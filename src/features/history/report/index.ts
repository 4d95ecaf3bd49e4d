import { definePack, Forget, KeepPicture, provide } from 'heddle/pack';
import { runsReport } from './command.ts';

export const reportPack = definePack({
  name: 'report',
  commands: [runsReport],
  provides: [
    provide(Forget, async () => (await import('./file.ts')).forget, { name: 'report' }),
    provide(Forget, async () => (await import('./pictures.ts')).forget, { name: 'pictures' }),
    provide(KeepPicture, async () => (await import('./pictures.ts')).keepPicture),
  ],
});
