import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Context, defineSettings, findProgram, HeddleError } from 'heddle/pack';
import * as z from 'zod';
import { expandHome } from '../../../lib/paths.ts';

export const browserSettings = defineSettings({
  section: 'browser',
  schema: z.strictObject({
    path: z
      .string()
      .min(1)
      .optional()
      .describe('The program of Chrome, Chromium or Edge, if it is not found by itself'),
  }),
  needsTrust: () => true,
});

const ON_PATH = [
  'google-chrome',
  'google-chrome-stable',
  'chromium',
  'chromium-browser',
  'microsoft-edge',
  'microsoft-edge-stable',
];

const ON_MACOS = ['Google Chrome', 'Chromium', 'Microsoft Edge'].flatMap((name) =>
  ['/Applications', '~/Applications'].map((folder) => `${folder}/${name}.app/Contents/MacOS/${name}`),
);

export async function findBrowser(ctx: Context): Promise<string | undefined> {
  const { path } = await ctx.settings(browserSettings);
  if (path) {
    const program = resolve(ctx.place.workspace ?? ctx.cwd, expandHome(path));
    if (existsSync(program)) return program;
    throw new HeddleError('not_ready', `There is no browser at ${program}. Correct or remove path in [browser].`);
  }
  for (const name of ON_PATH) {
    const program = findProgram(name, ctx);
    if (program) return program;
  }
  return process.platform === 'darwin' ? ON_MACOS.map(expandHome).find(existsSync) : undefined;
}
