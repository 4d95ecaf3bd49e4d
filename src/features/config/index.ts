import { existsSync } from 'node:fs';
import {
  Cleanup,
  definePack,
  HealthCheck,
  provide,
  providePrompts,
  RunHooks,
  StandingConsent,
  settingsFiles,
} from 'heddle/pack';
import { config } from './config.ts';
import { configSet } from './config-set.ts';
import { approvals, consentInstructions, consentSettings, forgetSession, standingConsent } from './consent.ts';
import { doctor } from './doctor.ts';
import { holdOf, holdPrompts } from './hold-outside-actions.ts';
import { init } from './init.ts';
import { terminalSettings } from './terminal-settings.ts';
import { trust } from './trust.ts';

const checkSettings: HealthCheck = async (ctx) => {
  await ctx.configuration();
  const { user, workspace } = await ctx.require(settingsFiles);
  const files = [user, workspace].filter((file) => file && existsSync(file));
  return files.join(', ') || 'No settings file. "heddle init" writes one.';
};

export const configPack = definePack({
  name: 'config',
  settings: [terminalSettings, consentSettings],
  commands: [init, config, configSet, trust, doctor, approvals],
  provides: [
    provide(HealthCheck, () => checkSettings, { name: 'settings' }),
    provide(StandingConsent, standingConsent, { lifetime: 'run' }),
    provide(RunHooks, () => ({ instructions: consentInstructions, beforeCall: holdOf }), { name: 'consent' }),
    provide(Cleanup, () => ({ session: forgetSession }), { name: 'consent' }),
    ...providePrompts(holdPrompts),
  ],
});
