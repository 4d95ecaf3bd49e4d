import { join } from 'node:path';

type Env = Readonly<Record<string, string | undefined>>;

/** Set wherever commands run, so that no pager, editor or prompt waits for a person who is not there. */
export const UNATTENDED: Readonly<Record<string, string>> = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  GIT_EDITOR: 'false',
  GIT_TERMINAL_PROMPT: '0',
  GIT_OPTIONAL_LOCKS: '0',
  DEBIAN_FRONTEND: 'noninteractive',
  TERM: 'dumb',
  NO_COLOR: '1',
  PYTHONUNBUFFERED: '1',
  npm_config_update_notifier: 'false',
};

const PASSED =
  /^(PATH|LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|JAVA_HOME|GOROOT|RUSTUP_HOME|RUSTUP_TOOLCHAIN|PYENV_ROOT|PYENV_VERSION|VIRTUAL_ENV|CONDA_PREFIX|SSL_CERT_FILE|SSL_CERT_DIR|NODE_EXTRA_CA_CERTS|REQUESTS_CA_BUNDLE)$/;
/** A proxy's address can hold a password, so only a process with the network gets it. */
const PASSED_WITH_NETWORK = /^(HTTPS?|NO)_PROXY$/i;

const CACHES = {
  XDG_CACHE_HOME: 'xdg',
  npm_config_cache: 'npm',
  CARGO_HOME: 'cargo',
  GOPATH: 'go',
  GOCACHE: 'go-build',
  GRADLE_USER_HOME: 'gradle',
  PIP_CACHE_DIR: 'pip',
};

export function sandboxEnv(
  env: Env,
  options: { more: readonly string[]; network: boolean; home: string; tmp: string; caches: string },
): Env {
  const passes = (name: string) =>
    PASSED.test(name) || options.more.includes(name) || (options.network && PASSED_WITH_NETWORK.test(name));
  return {
    ...Object.fromEntries(Object.entries(CACHES).map(([name, folder]) => [name, join(options.caches, folder)])),
    ...UNATTENDED,
    ...Object.fromEntries(Object.entries(env).filter(([name]) => passes(name))),
    HOME: options.home,
    TMPDIR: options.tmp,
  };
}

/** On the host a command has the user's environment, less Heddle's keys. */
export function hostEnv(env: Env, secrets: readonly string[]): Env {
  return {
    ...Object.fromEntries(Object.entries(env).filter(([, value]) => !secrets.includes(value?.trim() ?? ''))),
    ...UNATTENDED,
  };
}
