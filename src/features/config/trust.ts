import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import {
  type Context,
  configureOnly,
  defineCommand,
  isTable,
  type Layer,
  leaves,
  nothing,
  produced,
  settingsFiles,
  type Table,
} from 'heddle/pack';
import * as z from 'zod';
import { indent } from '../../lib/format.ts';
import { Redactor } from '../../lib/secrets/redactor.ts';

export interface Trusted {
  /** The strongest of `files`. */
  readonly file: string;
  readonly files: readonly string[];
  readonly trusted: boolean;
  readonly keys: readonly string[];
  /** What the files would start or contact. */
  readonly effects: readonly string[];
}

/** Throws if a file is not valid, and gives its secrets. The section of a pack that awaits this trust cannot be judged yet. */
function validate(file: Layer, ctx: Context): readonly string[] {
  const sections = ctx.sections().filter(({ section }) => Object.hasOwn(file.values, section));
  return configureOnly(sections, [{ ...file, untrusted: false }], ctx.env).secrets;
}

/** The keys of a file that need trust. "heddle init" leaves empty tables, which set nothing. */
function guardedKeysIn(values: Table, ctx: Context): string[] {
  const isGuarded = ([name, ...key]: string[], value: unknown) =>
    ctx.sections().some((settings) => settings.section === name && settings.needsTrust?.(key.join('.'), value));
  return leaves(values).flatMap(([path, value]) => (!isTable(value) && isGuarded(path, value) ? path.join('.') : []));
}

async function effectsOf(values: Table, ctx: Context): Promise<string[]> {
  const lines = ctx
    .sections()
    .map(({ section, effects }) => (isTable(values[section]) && effects?.(values[section])) || []);
  return (await Promise.all(lines)).flat();
}

export const trust = defineCommand({
  name: 'trust',
  description:
    "Let this workspace's settings files, as they are now, set servers, hooks, endpoints and other guarded keys.",
  permissions: ['write'],
  input: () => z.strictObject({ revoke: z.boolean().default(false).describe('Take the trust back') }),
  async run({ revoke }, ctx) {
    const settings = await ctx.require(settingsFiles);
    if (!revoke) await settings.acceptScripts();
    // Trust can be taken back from a file that no longer parses.
    const read = revoke ? [] : (await settings.read()).filter(({ path }) => path !== settings.user);
    const { workspace } = ctx.place;
    const present = workspace ? settings.names.map((name) => join(workspace, name)).filter(existsSync) : [];
    const files = revoke ? present : read.map(({ path }) => path);
    const file = files.at(-1);
    if (!file) return nothing('This workspace has no heddle.toml, so there is nothing to trust.');
    const secrets = new Redactor(read.flatMap((layer) => validate(layer, ctx)));
    if (revoke) for (const path of files) settings.distrust(path);
    const scripts = read.flatMap((layer) => settings.trust(layer)).filter(existsSync);

    const keys = guardedKeysIn(read.find(({ path }) => path === settings.workspace)?.values ?? {}, ctx);
    const effects = (await Promise.all(read.map(({ values }) => effectsOf(secrets.hideKeys(values), ctx)))).flat();
    const covered = scripts.map((path) => `The script ${relative(workspace ?? '', path)} is trusted until it changes`);
    return produced<Trusted>({ file, files, trusted: !revoke, keys, effects: [...effects, ...covered] });
  },
  render({ files, trusted, keys, effects }) {
    if (!trusted) return files.map((file) => `${file} is no longer trusted.`).join('\n');
    const guarded = (file: string) =>
      file.endsWith('heddle.toml') ? ` Guarded keys in it: ${keys.join(', ') || 'none'}.` : '';
    const lines = files.map((file) => `${file} is trusted until it changes.${guarded(file)}`);
    return [...lines, ...effects.map((effect) => indent(effect))].join('\n');
  },
});
