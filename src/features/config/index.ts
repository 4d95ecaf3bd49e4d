import { existsSync } from 'node:fs';
import { definePack, HealthCheck, provide, SettingsFiles, UserSettings } from 'heddle/pack';
import { config, configSet } from './config.ts';
import { doctor } from './doctor.ts';
import { loadFiles, maySet, userFile, workspaceFile } from './files.ts';
import { init } from './init.ts';
import { trust } from './trust.ts';

const checkSettings: HealthCheck = async (ctx) => {
  await ctx.configuration();
  const files = [userFile(ctx), workspaceFile(ctx)].filter((file) => file && existsSync(file));
  return files.join(', ') || 'No settings file. "heddle init" writes one.';
};

export const configPack = definePack({
  name: 'config',
  commands: [init, config, configSet, trust, doctor],
  provides: [
    provide(SettingsFiles, loadFiles, { lifetime: 'run' }),
    provide(UserSettings, (ctx) => ({
      file: userFile(ctx),
      maySet: (key) => maySet(key, ctx),
      change: async (changes) => (await import('./set.ts')).changeKeys(changes, ctx),
    })),
    provide(HealthCheck, () => checkSettings, { name: 'settings' }),
  ],
});
