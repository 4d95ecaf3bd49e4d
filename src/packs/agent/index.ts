import { providePrompts } from '../../contracts/index.ts';
import { definePack } from '../../kernel/index.ts';
import { prompts } from './prompts.ts';
import { run } from './run.ts';
import { runsList } from './runs-list.ts';
import { runsShow } from './runs-show.ts';
import { agentSettings } from './settings.ts';

export const agentPack = definePack({
  name: 'agent',
  settings: [agentSettings],
  commands: [run, runsList, runsShow],
  provides: providePrompts(prompts),
});
