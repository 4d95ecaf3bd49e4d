import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  rmSync,
  statfsSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { open } from 'heddle';
import { expect, onTestFinished } from 'vitest';
import { built, launcher } from './build.js';
import { runInProcess } from './in-process.js';
import { startModel } from './model-server.js';
import { testPack } from './pack.js';
import { unscripted } from './verification.js';
import { PROTOCOLS } from './wire.js';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** What npm and a download need of this machine's environment. No key or model setting is among them. */
export const networkEnv = Object.fromEntries(
  Object.entries(process.env).filter(([name]) =>
    /^(NODE_EXTRA_CA_CERTS|SSL_CERT_FILE|(HTTPS?|NO)_PROXY|npm_config_(registry|userconfig|cache))$/i.test(name),
  ),
);

/** Skips a test that lacks something, with the way to get it. In CI that is a failure. */
export function requires(context, present, remedy) {
  if (present) return;
  if (process.env.CI) throw new Error(`Missing in CI: ${remedy}`);
  console.warn(`Skipped "${context.task.name}": ${remedy}`);
  context.skip();
}

export const hasProgram = (name) => spawnSync('sh', ['-c', 'command -v "$0"', name]).status === 0;

export const hasSandbox = spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', 'true']).status === 0;
export const requiresSandbox = (context) =>
  requires(context, hasSandbox, 'apt-get install bubblewrap, and allow user namespaces');

const MEMORY = '/dev/shm';

function hasUsableMemory() {
  if (process.platform !== 'linux' || !existsSync(MEMORY)) return false;
  const { bavail, bsize } = statfsSync(MEMORY);
  return bavail * bsize > 2e9 && !/ \/dev\/shm \S+ \S*noexec/.test(readFileSync('/proc/mounts', 'utf8'));
}

/** In memory, where syncing and deleting cost nothing. What a sandbox or another program does may depend on the place. */
export function tempFolder() {
  const onDisk =
    !hasUsableMemory() || /\/(system\/.*|sandbox[^/]*|file-metadata\.test\.js)$/.test(expect.getState().testPath);
  const folder = realpathSync(mkdtempSync(join(onDisk ? tmpdir() : MEMORY, 'heddle-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function put(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}

/** How a command ended, with its stdout also as JSON. */
const ended = ({ code, stdout, stderr }) => ({
  code,
  stdout,
  stderr,
  get json() {
    return JSON.parse(stdout);
  },
  get events() {
    return stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  },
  get result() {
    return this.events.at(-1);
  },
});

/** Conversations and servers use the process's own stdio, and Node reads its variables only as it starts. */
const needsProcess = ([first = ''], { cwd, env, ...others }) =>
  /^(chat|serve|mcp|acp|worker|--(?!help$|version$).*)$/.test(first) ||
  Object.keys(env).some((name) => /^(NODE_|TZ$)/.test(name)) ||
  Object.values(others).some((value) => value !== undefined);

/** Starts a program. `done` gives its exit code and output, and `output` is both streams so far. */
export function start(program, args, { input, ...options }) {
  const child = spawn(program, args, options);
  onTestFinished(() => void child.kill('SIGKILL'));
  const seen = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      seen[name] += text;
    });
  }
  child.stdin.on('error', () => {});
  if (input !== null) child.stdin.end(input);
  const done = once(child, 'close').then(([code]) => ended({ code, ...seen }));
  return { child, done, output: () => seen.stdout + seen.stderr };
}

/**
 * A workspace, a home and a scripted model of a test's own, with ways to run Heddle among them.
 * `cli`, `run`, `resume` and `open` run the source in this process. `spawn` and `terminal` start the real binary,
 * and with `binary` so do the first three.
 *
 * The settings are the defaults, unless a test sets `verify` to false. The script is the agent's part,
 * and that of any other `roles`: see `unscripted`.
 */
export async function world({
  script = ['done'],
  files = {},
  format = 'chat',
  env = {},
  pack = false,
  binary = false,
  roles = [],
  verify = true,
} = {}) {
  const folder = tempFolder();
  const workspace = join(folder, 'workspace');
  const home = join(folder, 'heddle');
  const user = join(folder, 'user');
  mkdirSync(workspace);
  mkdirSync(user);
  for (const [path, content] of Object.entries(files)) put(join(workspace, path), content);
  const model = await startModel(script, { format, unscripted: unscripted(roles) });
  onTestFinished(model.close);

  const { provider, model: name = 'scripted', env: providerEnv } = PROTOCOLS[format];
  const baseEnv = {
    PATH: process.env.PATH,
    HOME: user,
    HEDDLE_HOME: home,
    HEDDLE_MODEL: `${provider}/${name}`,
    ...(!verify && { HEDDLE_VERIFY: '0' }),
    ...providerEnv(model.url),
    // Without bubblewrap every run would begin with a warning. The tests of the sandbox itself are skipped then.
    ...(!hasSandbox && { HEDDLE_SANDBOX: 'none' }),
    ...env,
  };
  const program = () => (pack ? join(built('bundle'), 'test/support/cli-with-pack.js') : launcher());
  const inWorld = (options = {}) => ({
    ...options,
    cwd: options.cwd ?? workspace,
    env: { ...baseEnv, ...options.env },
  });
  const spawnCli = (args, options) => start(process.execPath, [program(), ...args], inWorld(options));

  const running = [];
  const testEnded = new AbortController();
  onTestFinished(async () => {
    testEnded.abort();
    await Promise.allSettled(running);
  });
  function cli(args, given) {
    const options = inWorld(given);
    if (binary || needsProcess(args, options)) return spawnCli(args, given).done;
    running.push(runInProcess(args, { ...options, packs: pack ? [testPack] : [], signal: testEnded.signal }));
    return running.at(-1).then(ended);
  }

  return {
    folder,
    workspace,
    home,
    user,
    model,
    env: baseEnv,
    requests: model.requests,
    allRequests: model.allRequests,
    spawn: spawnCli,
    cli,
    run: (...flags) => cli(['run', 'the goal', '--json', ...flags]),
    resume: (...flags) => cli(['resume', 'last', '--json', ...flags]),
    untilRequests: (count) =>
      expect.poll(() => model.requests.length, { timeout: 20_000, interval: 10 }).toBeGreaterThanOrEqual(count),
    read: (path, encoding = 'utf8') => readFileSync(join(workspace, path), encoding),
    has: (path) => existsSync(join(workspace, path)),

    /** The command line in a real terminal. Type with `child.stdin`. */
    terminal(args) {
      const quoted = [process.execPath, program(), ...args]
        .map((word) => `'${word.replaceAll("'", "'\\''")}'`)
        .join(' ');
      const scriptArgs =
        process.platform === 'darwin'
          ? ['-q', '/dev/null', 'sh', '-c', quoted]
          : ['-qec', `exec ${quoted}`, '/dev/null'];
      return start('script', scriptArgs, { cwd: workspace, env: { ...baseEnv, TERM: 'xterm' }, input: null });
    },

    async open({ config, ...options } = {}) {
      const providers = { compatible: { base_url: `${model.url}/v1` } };
      const heddle = await open({
        workspace,
        home,
        config: {
          providers,
          ...(!verify && { verify: { enabled: false } }),
          ...config,
          models: { default: 'compatible/scripted', ...config?.models },
        },
        ...options,
      });
      onTestFinished(() => heddle.close());
      return heddle;
    },
  };
}
