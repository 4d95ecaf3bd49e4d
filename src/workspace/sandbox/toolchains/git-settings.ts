// Gives the sandbox the user's git settings, less their credentials.

import { existsSync, writeFileSync } from 'node:fs';
import { type Context, findProgram } from '../../../kernel/index.ts';
import { readBounded } from '../../../lib/bounded-file.ts';
import { HostGit } from '../../../lib/git.ts';
import { isSecretName, withoutCredentials } from './credentials.ts';
import { passesThrough } from './programs.ts';
import { locate, MAX_SETTINGS_MEGABYTES, type Toolchains } from './toolchains.ts';

interface GitSetting {
  /** The file that it is in. */
  readonly origin: string;
  readonly key: string;
  readonly value: string;
}

/** The system's and the user's settings, as git itself reads them in the workspace, with the includes that apply there. */
function readGitSettings(ctx: Context, cwd: string): GitSetting[] {
  const program = findProgram('git', ctx);
  if (!program) return [];
  const git = new HostGit(program, cwd, ctx.env).with({ GIT_CONFIG_NOSYSTEM: ctx.env.GIT_CONFIG_NOSYSTEM });
  const list = (at: HostGit) =>
    at.run(['config', '--list', '--show-scope', '--show-origin', '-z'], { mayFail: true, seconds: 5 });
  const here = list(git);
  // A repository's own broken settings stop the listing.
  const { text } = here.code === 0 ? here : list(git.with({}, '/'));
  return [...text.matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)]
    .filter(([, scope]) => scope === 'system' || scope === 'global')
    .map(([, , origin = '', key = '', value = 'true']) => ({ origin: origin.replace(/^file:/, ''), key, value }));
}

/** Includes have been followed already, and the rest need keys or helpers that the sandbox does not have. */
const UNUSABLE = /^(include(if)?|credential|sendemail|imap|gpg)\.|\.(gpgsign|forcesignannotated|askpass|fsmonitor)$/i;

function parts(key: string) {
  const [, section = '', subsection, name = ''] = /^([^.]*)\.(?:(.*)\.)?([^.]*)$/s.exec(key) ?? [];
  return { section, subsection, name };
}

function isGitCredential({ key, value }: GitSetting): boolean {
  const { subsection = '', name } = parts(key);
  return (
    isSecretName(name) || /pass$/.test(name) || [subsection, value].some((text) => withoutCredentials(text) !== text)
  );
}

const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/** One file with the same effect, less credentials. */
function writeGitSettings(settings: readonly GitSetting[]): string {
  return settings
    .flatMap(({ key, value }) => {
      const { section, subsection, name } = parts(key);
      if (UNUSABLE.test(key) || isGitCredential({ origin: '', key, value: '' })) return [];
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
