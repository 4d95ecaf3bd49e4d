// Gives the sandbox the user's git settings, less their credentials.

import { existsSync, writeFileSync } from 'node:fs';
import { type Context, findProgram } from '../../../kernel/index.ts';
import { readBounded } from '../../../lib/bounded-file.ts';
import { HostGit } from '../../../lib/git.ts';
import { isSecretName, withoutCredentials } from './credentials.ts';
import { passesThrough } from './programs.ts';
import { locate, MAX_SETTINGS_MEGABYTES, type Toolchains } from './toolchains.ts';

export interface GitSetting {
  readonly scope: string;
  /** The file that it is in. */
  readonly origin: string;
  readonly key: string;
  readonly value: string;
}

/** The settings as git itself reads them, with the includes that apply. Undefined if they are broken. */
export function listGitSettings(git: HostGit, ...source: string[]): GitSetting[] | undefined {
  const args = ['config', ...source, '--list', '--show-scope', '--show-origin', '-z'];
  const { code, text } = git.run(args, { mayFail: true, seconds: 5 });
  if (code !== 0) return undefined;
  return Array.from(
    text.matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g),
    ([, scope = '', origin = '', key = '', value = 'true']) => ({
      scope,
      origin: origin.replace(/^file:/, ''),
      key,
      value,
    }),
  );
}

/** Those of one file, whose includes are not followed. */
export const settingsInFile = (git: HostGit, file: string) => listGitSettings(git, '--no-includes', '--file', file);

/** The system's and the user's settings, as they apply in the workspace. */
function readGitSettings(ctx: Context, cwd: string): GitSetting[] {
  const program = findProgram('git', ctx);
  if (!program) return [];
  const git = new HostGit(program, cwd, ctx.env).with({ GIT_CONFIG_NOSYSTEM: ctx.env.GIT_CONFIG_NOSYSTEM });
  // A repository's own broken settings stop the listing.
  const settings = listGitSettings(git) ?? listGitSettings(git.with({}, '/')) ?? [];
  return settings.filter(({ scope }) => scope === 'system' || scope === 'global');
}

/** Includes have been followed already, and the rest need keys or helpers that the sandbox does not have. */
const UNUSABLE = /^(include(if)?|credential|sendemail|imap|gpg)\.|\.(gpgsign|forcesignannotated|askpass|fsmonitor)$/i;

function parts(key: string) {
  const [, section = '', subsection, name = ''] = /^([^.]*)\.(?:(.*)\.)?([^.]*)$/s.exec(key) ?? [];
  return { section, subsection, name };
}

function isGitCredential({ key, value }: Pick<GitSetting, 'key' | 'value'>): boolean {
  const { subsection = '', name } = parts(key);
  return (
    isSecretName(name) || /pass$/.test(name) || [subsection, value].some((text) => withoutCredentials(text) !== text)
  );
}

const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/** One file with the same effect, less credentials. */
export function writeGitSettings(settings: readonly GitSetting[]): string {
  return settings
    .flatMap(({ key, value }) => {
      const { section, subsection, name } = parts(key);
      if (UNUSABLE.test(key) || isGitCredential({ key, value: '' })) return [];
      const header = subsection === undefined ? section : `${section} ${quoted(subsection)}`;
      return [`[${header}]\n\t${name} = ${quoted(withoutCredentials(value))}\n`];
    })
    .join('');
}

export function copyGitSettings(view: Toolchains): void {
  const settings = readGitSettings(view.ctx, view.ctx.place.workspace ?? '/');
  writeFileSync(view.privatePath('$HOME/.gitconfig'), writeGitSettings(settings));
  for (const file of new Set(settings.filter(isGitCredential).map(({ origin }) => origin)))
    if (existsSync(file)) view.redact(file, writeGitSettings(settings.filter(({ origin }) => origin === file)));
  // Any file could have been included by one that a model wrote.
  if (settings.every(({ origin }) => !passesThrough(view.untrusted, origin)))
    for (const { key, value } of settings) view.follow(key, value);
  for (const template of ['$XDG_CONFIG_HOME/git/ignore', '$XDG_CONFIG_HOME/git/attributes']) {
    const file = locate(template, view.host);
    try {
      if (view.isShowable(file)) writeFileSync(view.privatePath(template), readBounded(file, MAX_SETTINGS_MEGABYTES));
    } catch {
      view.goWithout(file, 'text');
    }
  }
}
