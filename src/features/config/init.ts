import { lstatSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import {
  type Context,
  defineCommand,
  failed,
  keysOfSection,
  type Permission,
  produced,
  settingsFiles,
} from 'heddle/pack';
import * as z from 'zod';

/** Every key, commented out. A workspace's file is likely to be committed, so it is offered no secrets. */
function template(ctx: Context, withSecrets: boolean): string {
  const keys = ctx.sections().flatMap((section) => keysOfSection(section));
  const offered = keys.filter(({ secret }) => withSecrets || !secret);
  const tables = [...Map.groupBy(offered, ({ path }) => path.slice(0, -1).join('.'))].map(([table, members]) => {
    const lines = members.map(({ path, description, variables, default: value }) => {
      const note = variables.length > 0 ? `${description} (${variables.join(' or ')})` : description;
      return `# ${note}\n# ${path.at(-1)} = ${value === undefined ? '' : JSON.stringify(value)}`.trimEnd();
    });
    return `[${table}]\n${lines.join('\n')}\n`;
  });
  return [
    '# Heddle\'s settings. Remove the "#" before a key to set it; "heddle config" shows the result.\n',
    ...tables,
  ].join('\n');
}

const target = async (user: boolean, ctx: Context) => (await ctx.require(settingsFiles))[user ? 'user' : 'workspace'];
const isTaken = (path: string | undefined) => path !== undefined && !!lstatSync(path, { throwIfNoEntry: false });

export const init = defineCommand({
  name: 'init',
  description: 'Write a settings file that lists every key.',
  permissions: ['write'],
  permissionsFor: async ({ user, force }, ctx): Promise<Permission[]> =>
    force && isTaken(await target(user, ctx)) ? ['overwrite'] : [],
  input: () =>
    z.strictObject({
      user: z.boolean().default(false).describe("Write config.toml in HEDDLE_HOME, not the workspace's heddle.toml"),
      force: z.boolean().default(false).describe('Replace the file if it exists'),
    }),
  async run({ user, force }, ctx) {
    const file = await target(user, ctx);
    if (!file) return failed('invalid_input', 'There is no workspace. Pass --user to write your own settings.');
    if (isTaken(file) && !force) return failed('exists', `${file} exists already. Pass --force to replace it.`);
    const text = template(ctx, user);
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    // Removed first, so that a link in its place is not written through.
    rmSync(file, { force: true });
    writeFileSync(file, text, { flag: 'wx', mode: user ? 0o600 : 0o666 });
    return produced({ file });
  },
  render: ({ file }) => `Wrote ${file}.`,
});
