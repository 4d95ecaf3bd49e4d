import { definePack } from 'heddle/pack';
import { runsEvents } from './runs-events.ts';
import { runsList } from './runs-list.ts';
import { runsShow } from './runs-show.ts';
import { sessionCommands } from './sessions.ts';

/** What past runs and sessions did. */
export const historyPack = definePack({
  name: 'history',
  commands: [runsList, runsShow, runsEvents, ...sessionCommands],
});
