import { hash } from 'node:crypto';
import { existsSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Context, findProgram, systemCode } from '../../kernel/index.ts';
import type { Toolchains } from './toolchains/toolchains.ts';

export type Env = Readonly<Record<string, string | undefined>>;

/**
 * Set wherever commands run, so that no pager, editor or prompt waits for a person who is not there. `NO_COLOR` is not
 * among them: projects test what it does, and colours are taken out of the output anyway.
 */
export const UNATTENDED: Readonly<Record<string, string>> = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  // It accepts the message that git has prepared, as `git rebase --continue` needs.
  GIT_EDITOR: 'true',
  GIT_TERMINAL_PROMPT: '0',
  GIT_OPTIONAL_LOCKS: '0',
  DEBIAN_FRONTEND: 'noninteractive',
  TERM: 'dumb',
  PYTHONUNBUFFERED: '1',
  npm_config_update_notifier: 'false',
};

/** The ways to the user's own screen. They are emptied, since a Wayland client takes an unset name for the usual one. */
export const NO_SCREEN: Readonly<Record<string, string>> = { DISPLAY: '', XAUTHORITY: '', WAYLAND_DISPLAY: '' };

/** Over the session bus, a program can hand its window to one on the user's screen. Unset, the usual bus is tried. */
const BUS = 'DBUS_SESSION_BUS_ADDRESS';

const PASSED = /^(PATH|LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME)$/;
/** A proxy's address can hold a password, so only a process with the network gets it. */
const PASSED_WITH_NETWORK = /^(HTTPS?|NO)_PROXY$/i;

export function sandboxEnv(
  env: Env,
  { more, network, toolchains }: { more: readonly string[]; network: boolean; toolchains: Toolchains },
): Env {
  const passes = (name: string) =>
    PASSED.test(name) || (more.includes(name) && !(name in NO_SCREEN)) || (network && PASSED_WITH_NETWORK.test(name));
  return {
    ...toolchains.env,
    ...UNATTENDED,
    ...Object.fromEntries(Object.entries(env).filter(([name]) => passes(name))),
    ...(!network && toolchains.offlineEnv),
    HOME: toolchains.inside.home,
    TMPDIR: toolchains.inside.tmp,
  };
}

/**
 * A folder with nothing but a link to the user's own uv. An environment often holds another, for tox or pre-commit, and
 * one version cannot read the cache of the next.
 */
export function folderOfUv(ctx: Context): string[] {
  const uv = findProgram('uv', ctx);
  if (!uv) return [];
  const folder = join(ctx.home, 'programs', hash('sha256', uv).slice(0, 16));
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  try {
    symlinkSync(uv, join(folder, 'uv'));
  } catch (error) {
    if (systemCode(error) !== 'EEXIST') throw error;
  }
  return [realpathSync(folder)];
}

/** Puts the workspace's virtual environment first, unless the user has activated one. It may be made in mid-run. */
export function projectEnv(ctx: Context, workspace: string): Record<string, string> {
  const folder = ['.venv', 'venv']
    .map((name) => join(workspace, name))
    .find((at) => existsSync(join(at, 'pyvenv.cfg')));
  if (!folder || ctx.env.VIRTUAL_ENV) return {};
  return { PATH: [folderOfUv(ctx), join(folder, 'bin'), ctx.env.PATH ?? []].flat().join(delimiter) };
}

/** On the host a command has the user's environment, less Heddle's keys and their screen. `more` can name the bus. */
export function hostEnv(env: Env, secrets: readonly string[], more: readonly string[]): Env {
  return {
    ...Object.fromEntries(Object.entries(env).filter(([, value]) => !secrets.includes(value?.trim() ?? ''))),
    ...UNATTENDED,
    ...NO_SCREEN,
    ...(!more.includes(BUS) && { [BUS]: 'disabled:' }),
  };
}
