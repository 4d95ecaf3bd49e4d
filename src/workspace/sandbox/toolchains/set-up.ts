// Works out, from the table of toolchains, what a sandbox needs of this machine.

import { appendFileSync, existsSync, realpathSync } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { expandHome } from '../../../lib/paths.ts';
import type { Env } from '../environment.ts';
import { survey } from '../installed-packages.ts';
import { addCache, CacheMirrors } from './caches.ts';
import { copySettings } from './copy-settings.ts';
import { isSecretName, withoutCredentials } from './credentials.ts';
import { copyGitSettings } from './git-settings.ts';
import { prefixesOf, programsOn, pythonOf, targetsOf } from './programs.ts';
import { LOCATIONS, TOOLCHAINS, type Toolchain } from './table.ts';
import { locate, type Toolchains } from './toolchains.ts';

const LOCATION_NAMES = new Set(Object.keys(LOCATIONS).map((name) => name.toUpperCase()));

function passVariables(view: Toolchains, { name: toolchain, variables }: Toolchain): void {
  for (const [name, value = ''] of Object.entries(view.ctx.env)) {
    if (!variables?.test(name) || isSecretName(name) || LOCATION_NAMES.has(name.toUpperCase())) continue;
    view.env[name] = withoutCredentials(value);
    view.follow(name, value);
    view.noteRegistries(toolchain, name, withoutCredentials(value));
  }
}

function addFolders(view: Toolchains, { installs = [], hidden = [] }: Toolchain): void {
  for (const variable of installs) {
    const folder = locate(`$${variable}`, view.host);
    if (!existsSync(folder)) continue;
    view.show(folder);
    view.env[variable] = folder;
  }
  const secrets = hidden.map((template) => locate(template, view.host)).filter(existsSync);
  view.hidden.push(...secrets.map((path) => realpathSync(path)));
}

/** What the user keeps in the workspace stays there. */
function passWorkspaceLocations(view: Toolchains): void {
  for (const [name, value] of Object.entries(view.host)) {
    if (!value || !LOCATION_NAMES.has(name.toUpperCase())) continue;
    const writable = view.writableAs(resolve(view.writable[0] ?? '/', expandHome(value)));
    if (writable) view.env[name] = isAbsolute(value) ? writable : value;
  }
}

function addOwnSettings(view: Toolchains, { env = {}, offlineEnv, appended = {} }: Toolchain): void {
  const known: Env = { ...view.env, HOME: view.inside.home, CACHES: view.inside.caches };
  const expand = (text: string) => text.replace(/\$(\w+)/g, (_, name: string) => known[name] ?? '').trim();
  for (const [name, value] of Object.entries(env)) {
    // A list of options is split at spaces, and cannot be quoted.
    if (!(value.includes('=$HOME') && /\s/.test(view.inside.home))) view.env[name] = expand(value);
  }
  Object.assign(view.offlineEnv, offlineEnv);
  for (const [template, text] of Object.entries(appended))
    appendFileSync(view.privatePath(template), `${expand(text)}\n`);
}

/** Also fills the private home. That must happen before any command has run, and could have put a link there. */
export async function setUpToolchains(view: Toolchains): Promise<CacheMirrors> {
  const path = (view.ctx.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => (isAbsolute(folder) ? resolve(folder) : []));
  const installed = programsOn(path, view.untrusted);
  for (const folder of installed) view.show(folder);
  const surveys = view.writable.map(survey);
  for (const environment of surveys.flatMap(({ environments }) => environments)) {
    for (const part of pythonOf(environment, view.untrusted)) view.show(part);
    view.environments.set(environment, targetsOf(join(environment, 'bin/python')));
  }
  copyGitSettings(view);
  for (const toolchain of TOOLCHAINS) {
    passVariables(view, toolchain);
    await copySettings(view, toolchain, prefixesOf(installed));
  }
  const mirrors = new CacheMirrors(surveys.flatMap(({ names }) => [...names]));
  for (const toolchain of TOOLCHAINS) {
    addFolders(view, toolchain);
    for (const cache of toolchain.caches ?? []) addCache(view, toolchain, cache, mirrors);
    addOwnSettings(view, toolchain);
  }
  passWorkspaceLocations(view);
  return mirrors;
}
