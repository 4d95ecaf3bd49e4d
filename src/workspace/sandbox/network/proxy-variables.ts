import type { Env } from '../environment.ts';

const OWN_SERVERS = 'localhost,.localhost,127.0.0.1,::1,0.0.0.0';

/** A tool must outwait a person who is asked about its host. The call's own timeout still ends a stalled download. */
const WAIT_SECONDS = 3600;
const [SECONDS, MS] = [String(WAIT_SECONDS), String(WAIT_SECONDS * 1000)];

const PATIENT: Env = {
  PIP_TIMEOUT: SECONDS,
  UV_HTTP_TIMEOUT: SECONDS,
  UV_HTTP_CONNECT_TIMEOUT: SECONDS,
  CARGO_HTTP_TIMEOUT: SECONDS,
  npm_config_fetch_timeout: MS,
  pnpm_config_fetch_timeout: MS,
  YARN_HTTP_TIMEOUT: MS,
};

/** Nobody should be asked about a host for the sake of an update notice or of statistics. */
const QUIET: Env = {
  DO_NOT_TRACK: '1',
  NO_UPDATE_NOTIFIER: '1',
  CHECKPOINT_DISABLE: '1',
  NEXT_TELEMETRY_DISABLED: '1',
  YARN_ENABLE_TELEMETRY: '0',
  pnpm_config_update_notifier: 'false',
};

const properties = (values: Readonly<Record<string, string | number | boolean>>) =>
  Object.entries(values).map(([name, value]) => `-D${name}=${value}`);

/** The variables that send each tool to the proxy on a port of the sandbox's loopback. `given` are the sandbox's own. */
export function proxyVariables(port: number, given: Env): Env {
  const proxy = `http://127.0.0.1:${port}`;
  // Java reads no variables. Its default exceptions are the loopback's names.
  const java = properties({
    'http.proxyHost': '127.0.0.1',
    'http.proxyPort': port,
    'https.proxyHost': '127.0.0.1',
    'https.proxyPort': port,
  });
  const maven = properties({
    'aether.connector.http.useSystemProperties': true,
    'aether.transport.apache.useSystemProperties': true,
  });
  const gradle = properties({ 'org.gradle.internal.http.socketTimeout': MS });
  const toProxy = ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy', 'YARN_HTTP_PROXY', 'YARN_HTTPS_PROXY'];
  // These win over a proxy in the user's settings for the tool, which the sandbox cannot reach.
  const overriding = ['npm_config_proxy', 'npm_config_https_proxy', 'CARGO_HTTP_PROXY'];
  return {
    ...PATIENT,
    ...QUIET,
    ...Object.fromEntries([...toProxy, ...overriding].map((name) => [name, proxy])),
    NO_PROXY: OWN_SERVERS,
    no_proxy: OWN_SERVERS,
    npm_config_noproxy: OWN_SERVERS,
    NODE_USE_ENV_PROXY: '1',
    MAVEN_OPTS: [given.MAVEN_OPTS ?? [], java, maven].flat().join(' '),
    GRADLE_OPTS: [given.GRADLE_OPTS ?? [], java, gradle].flat().join(' '),
  };
}
