import { definePack, provide, providePrompts } from '../kernel/index.ts';
import { resume } from './commands/resume.ts';
import { run } from './commands/run.ts';
import { runsCancel } from './commands/runs-cancel.ts';
import { sessionsCompact } from './commands/sessions-compact.ts';
import { RunHooks } from './hooks.ts';
import { MODES, Mode, switchMode } from './modes.ts';
import { OUTPUT_HOOKS, outputHooks, outputPrompts } from './output/hooks.ts';
import { prompts } from './prompts.ts';
import { remindOfStop } from './session-memory.ts';
import { agentSettings } from './settings.ts';
import { askUser } from './tools/ask-user.ts';
import { loadTools } from './tools/catalogue.ts';
import { delegate } from './tools/delegate.ts';
import { windowPrompts } from './window/prompts.ts';

export const enginePack = definePack({
  name: 'engine',
  settings: [agentSettings],
  commands: [run, resume, runsCancel, sessionsCompact, askUser, loadTools, delegate, switchMode],
  provides: [
    provide(RunHooks, () => ({ reminder: remindOfStop }), { name: 'stopped' }),
    provide(RunHooks, () => outputHooks, { name: OUTPUT_HOOKS }),
    ...providePrompts({ ...prompts, ...windowPrompts, ...outputPrompts }),
    ...Object.entries(MODES).map(([name, mode]) => provide(Mode, () => mode, { name })),
  ],
});
