import { providePrompts } from '../../contracts/index.ts';
import { definePack } from '../../kernel/index.ts';
import { resume } from './commands/resume.ts';
import { run } from './commands/run.ts';
import { runsCancel } from './commands/runs-cancel.ts';
import { runsList } from './commands/runs-list.ts';
import { runsShow } from './commands/runs-show.ts';
import { sessionCommands } from './commands/sessions.ts';
import { loadTools } from './load-tools.ts';
import { prompts } from './prompts.ts';
import { askUser } from './questions.ts';
import { agentSettings } from './settings.ts';

export const agentPack = definePack({
  name: 'agent',
  settings: [agentSettings],
  commands: [run, resume, runsList, runsShow, runsCancel, ...sessionCommands, askUser, loadTools],
  provides: providePrompts(prompts),
});
