import { definePack } from 'heddle/pack';
import { sessionsDelete, sessionsExport, sessionsImport, sessionsPrune } from './commands.ts';

export const sessionsPack = definePack({
  name: 'sessions',
  commands: [sessionsExport, sessionsImport, sessionsDelete, sessionsPrune],
});
