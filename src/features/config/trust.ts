import { existsSync } from 'node:fs';
import {
  type Context,
  configure,
  defineCommand,
  isTable,
  type Layer,
  leaves,
  nothing,
  produced,
  SharedFile,
} from 'heddle/pack';
import * as z from 'zod';
import { indent } from '../../lib/format.ts';
import { Redactor } from '../../lib/secrets/redactor.ts';
import { readFiles, sharedFiles, workspaceFile } from './files.ts';

interface Trusted {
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
  const values = Object.fromEntries(sections.map(({ section }) => [section, file.values[section]]));
  return configure(sections, [{ ...file, values }], ctx.env).secrets;
}

export const trust = defineCommand({
  name: 'trust',
  description: "Let this workspace's settings files, as they are now, set servers, endpoints and other guarded keys.",
  permissions: ['write'],
  input: () => z.strictObject({ revoke: z.boolean().default(false).describe('Take the trust back') }),
  async run({ revoke }, ctx) {
    // Trust can be taken back from a file that no longer parses.
    const read = revoke ? [] : (await readFiles(ctx)).workspace;
    const files = revoke
      ? [...sharedFiles(ctx), workspaceFile(ctx) ?? []].flat().filter((path) => existsSync(path))
      : read.map(({ path }) => path);
    const file = files.at(-1);
    if (!file) return nothing('This workspace has no heddle.toml, so there is nothing to trust.');
    const secrets = new Redactor(read.flatMap((layer) => validate(layer, ctx)));
    const store = await import('./trust-store.ts');
    if (revoke) for (const path of files) store.revokeTrust(ctx.home, path);
    for (const { path, text } of read) store.grantTrust(ctx.home, path, text);

    const guarded = leaves(read.find(({ path }) => path === workspaceFile(ctx))?.values ?? {}).filter(
      ([[name, ...key], value]) =>
        // "heddle init" leaves empty tables, which set nothing.
        !isTable(value) &&
        ctx.sections().some((settings) => settings.section === name && settings.needsTrust?.(key.join('.'), value)),
    );
    const kinds = await Promise.all(ctx.names(SharedFile).map((name) => ctx.require(SharedFile, name)));
    const effects = read.flatMap(({ values }) => kinds.flatMap((kind) => kind.effects(secrets.hideKeys(values))));
    return produced<Trusted>({ file, files, trusted: !revoke, keys: guarded.map(([path]) => path.join('.')), effects });
  },
  render({ files, trusted, keys, effects }) {
    if (!trusted) return files.map((file) => `${file} is no longer trusted.`).join('\n');
    const guarded = (file: string) =>
      file.endsWith('heddle.toml') ? ` Guarded keys in it: ${keys.join(', ') || 'none'}.` : '';
    const lines = files.map((file) => `${file} is trusted until it changes.${guarded(file)}`);
    return [...lines, ...effects.map((effect) => indent(effect))].join('\n');
  },
});
