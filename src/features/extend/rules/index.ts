import { CallHook, definePack, provide, providePrompts, RunHooks } from 'heddle/pack';
import { briefing } from './briefing.ts';
import { watchFolders } from './nested.ts';
import { prompts } from './prompts.ts';
import { ruleSettings } from './settings.ts';

export const rulesPack = definePack({
  name: 'rules',
  settings: [ruleSettings],
  provides: [
    provide(RunHooks, () => ({ instructions: briefing }), { name: 'rules' }),
    provide(CallHook, watchFolders, { name: 'rules', lifetime: 'run' }),
    ...providePrompts(prompts),
  ],
});
