import { Cleanup, definePack, provide } from 'heddle/pack';
import { runsReport } from './command.ts';

export const reportPack = definePack({
  name: 'report',
  commands: [runsReport],
  provides: [
    provide(Cleanup, async () => ({ session: (await import('./file.ts')).forget }), { name: 'report' }),
    provide(Cleanup, async () => ({ session: (await import('./pictures.ts')).forget }), { name: 'pictures' }),
  ],
});
