import { Cleanup, definePack, provide, providePrompts, RunHooks } from 'heddle/pack';
import { sessionsDelete, sessionsPrune } from './delete.ts';
import { rewindPrompts, sessionsFork, sessionsRewind } from './fork/commands.ts';
import { removeNotes, takeNotes } from './fork/pending-notes.ts';
import { removeReports, runsReport } from './report/command.ts';
import { runsEvents, runsList, runsShow } from './runs.ts';
import { sessionsCost, sessionsList, sessionsRename, sessionsShow } from './sessions.ts';
import { sessionsExport, sessionsImport } from './transfer/commands.ts';

/** What past runs and sessions did: shown, written as a report, forked, rewound, exported, imported and deleted. */
export const historyPack = definePack({
  name: 'history',
  commands: [
    runsList,
    runsShow,
    runsEvents,
    runsReport,
    sessionsList,
    sessionsShow,
    sessionsCost,
    sessionsRename,
    sessionsFork,
    sessionsRewind,
    sessionsExport,
    sessionsImport,
    sessionsDelete,
    sessionsPrune,
  ],
  provides: [
    provide(Cleanup, () => ({ session: removeReports }), { name: 'report' }),
    provide(Cleanup, () => ({ session: removeNotes }), { name: 'rewind' }),
    provide(RunHooks, () => ({ reminder: takeNotes }), { name: 'rewind' }),
    ...providePrompts(rewindPrompts),
  ],
});
