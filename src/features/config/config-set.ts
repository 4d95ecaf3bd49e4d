import {
  type Context,
  defineCommand,
  HeddleError,
  machineLocks,
  produced,
  settingsFiles,
  withValue,
} from 'heddle/pack';
import * as z from 'zod';
import { realPath } from '../../lib/paths.ts';

async function problemWith(path: readonly string[], value: unknown, ctx: Context): Promise<unknown> {
  const settings = [{ values: withValue({}, path, value), origin: () => 'config set' }];
  // Apart from the workspace, since this may be the key that gets past a fault in its files.
  await using trial = ctx.scope({ settings, place: { ...ctx.place, workspace: null } });
  return await trial.configuration().then(
    () => undefined,
    (error: unknown) => error,
  );
}

async function asToml(text: string): Promise<unknown> {
  const { parse } = await import('smol-toml');
  try {
    // Its tables have no prototype, and would not equal ours.
    return structuredClone(parse(`value = ${text}`).value);
  } catch {
    return text;
  }
}

/** The text itself if the key takes text, or else what it means in TOML. Throws if the key takes neither. */
async function valueFor(path: readonly string[], text: string, ctx: Context): Promise<unknown> {
  let problem: unknown;
  for (const value of new Set([text, await asToml(text)])) {
    problem = await problemWith(path, value, ctx);
    if (!problem) return value;
  }
  if (await problemWith(path, [text], ctx)) throw problem;
  // Taking it for a list of one would drop the items that are there.
  const example = text.startsWith('[') ? '["one", "two"]' : JSON.stringify([text]);
  throw new HeddleError('invalid_config', `${path.join('.')} is a list. Give all of it, in quotes: '${example}'`);
}

export const configSet = defineCommand({
  name: 'config set',
  description: 'Set a key in your own config.toml.',
  permissions: ['write'],
  input: () =>
    z.strictObject({
      key: z
        .string()
        .regex(/^\w[\w-]*(\.[\w-]+)+$/, 'expected a key such as agent.max_steps')
        .describe('Such as agent.max_steps'),
      value: z.string().trim().min(1).max(10_000).describe('Its value; "-" reads it from stdin, as a secret should be'),
    }),
  async run({ key, value }, ctx) {
    const path = key.split('.');
    const files = await ctx.require(settingsFiles);
    await files.change([[path, await valueFor(path, value, ctx)]], await ctx.require(machineLocks));
    await using after = ctx.scope();
    const origin = (await after.configuration().catch(() => undefined))?.origins.get(key) ?? files.user;
    return produced({ key, file: realPath(files.user), overriddenBy: origin.startsWith(files.user) ? null : origin });
  },
  render: ({ key, file, overriddenBy }) =>
    `Set ${key} in ${file}.${overriddenBy ? ` For now, ${overriddenBy} wins over it.` : ''}`,
  cli: { positional: ['key', 'value'], stdin: 'value' },
});
