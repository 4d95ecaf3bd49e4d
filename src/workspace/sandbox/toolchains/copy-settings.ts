// Copies the user's settings for each tool into the sandbox's private home, less their credentials.

import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { readBounded } from '../../../lib/bounded-file.ts';
import { entriesOf } from '../../../lib/file-system.ts';
import { expandHome, isInside } from '../../../lib/paths.ts';
import { isSecretName, mayHoldCredentials, withoutCredentials } from './credentials.ts';
import { passesThrough } from './programs.ts';
import { type Filter, type Format, rewrite } from './settings-formats.ts';
import type { Toolchain } from './table.ts';
import { locate, MAX_SETTINGS_MEGABYTES, type Toolchains } from './toolchains.ts';

/** A settings file less its credentials. If it has any, the file itself is replaced wherever it could be seen. */
async function cleanSettings(
  view: Toolchains,
  file: string,
  format: Format,
  { name, locationKeys = {} }: Toolchain,
): Promise<string> {
  // A model may have written a file that is in the workspace, so that opens no folders. Nor may it lead out again.
  const isTrusted = !passesThrough(view.untrusted, file);
  if (!isTrusted && !view.untrusted.some((folder) => isInside(folder, realpathSync(file)))) return '';
  const filter: Filter = (key, value) => {
    if (isSecretName(key)) return undefined;
    if (Object.hasOwn(locationKeys, key)) {
      const path = expandHome(value.replace(/^\$\{(user\.home|HOME)\}/, '~'));
      if (isTrusted) view.host[String(locationKeys[key])] ??= path;
      return undefined;
    }
    if (isTrusted) {
      view.follow(key, value);
      view.noteRegistries(name, key, withoutCredentials(value));
    }
    return withoutCredentials(value);
  };
  try {
    const text = readBounded(file, MAX_SETTINGS_MEGABYTES).toString();
    const clean = await rewrite(text, format, filter);
    if (mayHoldCredentials(text) || format === 'properties') view.redact(file, clean);
    return clean;
  } catch {
    view.goWithout(file, format);
    view.redact(file, '');
    return '';
  }
}

export async function copySettings(view: Toolchains, toolchain: Toolchain, prefixes: readonly string[]): Promise<void> {
  const isFile = (path: string) => existsSync(path) && statSync(path).isFile();
  for (const [template, format] of Object.entries(toolchain.settings ?? {})) {
    const path = locate(template, view.host);
    for (const name of ['', ...entriesOf(path).map((entry) => `/${entry.name}`)]) {
      if (!isFile(path + name)) continue;
      const copy = view.privatePath(template) + name;
      mkdirSync(dirname(copy), { recursive: true });
      writeFileSync(copy, await cleanSettings(view, path + name, format, toolchain));
    }
  }
  for (const [name, format] of Object.entries(toolchain.systemSettings ?? {})) {
    const files = new Set(['/', ...prefixes].map((folder) => resolve(folder, name)));
    for (const file of [...files].filter(isFile)) await cleanSettings(view, file, format, toolchain);
  }
}
