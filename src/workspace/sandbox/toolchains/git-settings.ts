import { spawnSync } from 'node:child_process';
import { type Context, findProgram } from '../../../kernel/index.ts';
import { isSecretName, withoutCredentials } from './credentials.ts';

export interface GitSetting {
  /** The file that it is in. */
  readonly origin: string;
  readonly key: string;
  readonly value: string;
}

/** The system's and the user's settings, as git itself reads them in the workspace, with the includes that apply there. */
export function readGitSettings(ctx: Context, cwd: string): GitSetting[] {
  const git = findProgram('git', ctx);
  if (!git) return [];
  const env = Object.fromEntries(
    Object.entries(ctx.env).filter(([name]) => !/^GIT_(?!CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)$)/.test(name)),
  );
  const list = (folder: string) =>
    spawnSync(git, ['config', '--list', '--show-scope', '--show-origin', '-z'], {
      cwd: folder,
      env,
      encoding: 'utf8',
      timeout: 5000,
    });
  const here = list(cwd);
  // A repository's own broken settings stop the listing.
  const { stdout } = here.status === 0 ? here : list('/');
  return [...(stdout ?? '').matchAll(/([^\0]*)\0([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)]
    .filter(([, scope]) => scope === 'system' || scope === 'global')
    .map(([, , origin = '', key = '', value = 'true']) => ({ origin: origin.replace(/^file:/, ''), key, value }));
}

/** Includes have been followed already, and the rest need keys or helpers that the sandbox does not have. */
const UNUSABLE = /^(include(if)?|credential|sendemail|imap|gpg)\.|\.(gpgsign|forcesignannotated|askpass|fsmonitor)$/i;

function parts(key: string) {
  const [, section = '', subsection, name = ''] = /^([^.]*)\.(?:(.*)\.)?([^.]*)$/s.exec(key) ?? [];
  return { section, subsection, name };
}

export function isGitCredential({ key, value }: GitSetting): boolean {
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
      if (UNUSABLE.test(key) || isGitCredential({ origin: '', key, value: '' })) return [];
      const header = subsection === undefined ? section : `${section} ${quoted(subsection)}`;
      return [`[${header}]\n\t${name} = ${quoted(withoutCredentials(value))}\n`];
    })
    .join('');
}
