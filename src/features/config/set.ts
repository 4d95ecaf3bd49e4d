import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Context, HeddleError, machineLocks, type UserSettings, withValue } from 'heddle/pack';
import { decode } from '../../lib/decode.ts';
import { lineEndOf } from '../../lib/line-ends.ts';
import { realPath } from '../../lib/paths.ts';
import { edited, parseOr } from './edit.ts';
import { userFile } from './files.ts';
import { readToml } from './toml.ts';

async function problemWith(path: readonly string[], value: unknown, ctx: Context): Promise<unknown> {
  const settings = [{ values: withValue({}, path, value), origin: () => 'config set' }];
  // Apart from the workspace, since this may be the key that gets past a fault in its files.
  await using trial = ctx.scope({ settings, place: { ...ctx.place, workspace: null } });
  try {
    await trial.configuration();
    return undefined;
  } catch (error) {
    return error;
  }
}

/** The text itself if the key takes text, or else what it means in TOML. Throws if the key takes neither. */
async function valueFor(path: readonly string[], text: string, ctx: Context): Promise<unknown> {
  let problem: unknown;
  for (const value of new Set([text, parseOr(`value = ${text}`)?.value ?? text])) {
    problem = await problemWith(path, value, ctx);
    if (!problem) return value;
  }
  if (await problemWith(path, [text], ctx)) throw problem;
  // Taking it for a list of one would drop the items that are there.
  const example = text.startsWith('[') ? '["one", "two"]' : JSON.stringify([text]);
  throw new HeddleError('invalid_config', `${path.join('.')} is a list. Give all of it, in quotes: '${example}'`);
}

/** Edits the user's own file, which only they can read afterwards, since it may hold keys. */
export async function changeKeys(changes: Parameters<UserSettings['change']>[0], ctx: Context): Promise<void> {
  using _lock = await (await ctx.require(machineLocks)).acquire('config.toml', { signal: ctx.signal });
  const file = realPath(userFile(ctx));
  let text = existsSync(file) ? (await readToml(file, file)).text : '';
  for (const [path, value] of changes) {
    const next = edited(text, path, value);
    if (next === undefined)
      throw new HeddleError(
        'invalid_config',
        `${path.join('.')} is not on a line of its own in ${file}. Edit the file itself.`,
      );
    text = next;
  }

  const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
  const lineEnd = lineEndOf((await decode(bytes))?.text ?? '') ?? '\n';
  const draft = `${file}.${process.pid}.new`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(draft, text.replaceAll('\n', lineEnd), { flag: 'wx', mode: 0o600, flush: true });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}

export async function setKey(
  key: string,
  given: string,
  ctx: Context,
): Promise<{ file: string; overriddenBy: string | null }> {
  const path = key.split('.');
  await changeKeys([[path, await valueFor(path, given, ctx)]], ctx);
  await using after = ctx.scope();
  const origin = (await after.configuration().catch(() => undefined))?.origins.get(key) ?? userFile(ctx);
  return { file: realPath(userFile(ctx)), overriddenBy: origin.startsWith(userFile(ctx)) ? null : origin };
}
