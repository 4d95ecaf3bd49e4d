// Runs the real command line in the test's own process, from source.
import { AsyncLocalStorage } from 'node:async_hooks';
import { EventEmitter } from 'node:events';
import { openSync, realpathSync } from 'node:fs';
import { registerHooks, syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { Readable, Writable } from 'node:stream';
import { format } from 'node:util';
import { main } from '../../src/cli.ts';

// Node, libraries and child processes take the environment from the process, whatever `main` was given.
// So while a command runs, and only for what it calls, these answer as its own process would.
const current = new AsyncLocalStorage();
const real = { env: process.env, cwd: process.cwd, homedir: os.homedir, tmpdir: os.tmpdir };
Object.defineProperty(process, 'env', { get: () => current.getStore()?.env ?? real.env });
const cwd = () => current.getStore()?.cwd() ?? real.cwd();
// Playwright's graceful-fs would put a function here that keeps the first answer for good.
Object.defineProperty(process, 'cwd', { get: () => cwd, set() {} });
os.homedir = () => current.getStore()?.env.HOME ?? real.homedir();
os.tmpdir = () => (current.getStore() ? process.env.TMPDIR?.replace(/(?<=.)\/$/, '') || '/tmp' : real.tmpdir());
syncBuiltinESMExports();

// The source loads much lazily, and Vitest reports every `import()` to its main process. Once for each is enough.
const source = new URL('../../src/', import.meta.url).href;
const resolved = new Map();
registerHooks({
  resolve(specifier, context, next) {
    if (!context.parentURL?.startsWith(source)) return next(specifier, context);
    const key = `${context.parentURL} ${specifier}`;
    if (!resolved.has(key)) resolved.set(key, next(specifier, context));
    return { ...resolved.get(key), shortCircuit: true };
  },
});

const definedIn = (env) =>
  Object.fromEntries(Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : [[name, `${value}`]])));

/** Runs `work` as if the process had these variables and this current folder. */
export const withEnv = (env, work, cwd = real.cwd()) => current.run({ env: definedIn(env), cwd: () => cwd }, work);

/** What a command's code prints by itself would reach its process's streams, and so must count as its output. */
function captureConsole() {
  const streams = { log: 'stdout', info: 'stdout', debug: 'stdout', warn: 'stderr', error: 'stderr' };
  const targets = [...Object.entries(streams).map((entry) => [console, ...entry]), [process, 'emitWarning', 'stderr']];
  for (const [owner, name, stream] of targets) {
    const original = owner[name];
    if (original.isCaptured) continue;
    const capture = (...args) => {
      const own = current.getStore()?.[stream];
      return own ? void own.write(`${format(...args)}\n`) : original.apply(owner, args);
    };
    owner[name] = Object.assign(capture, { isCaptured: true });
  }
}

const nothing = openSync(os.devNull);

class Capture extends Writable {
  #chunks = [];

  _write(chunk, _encoding, done) {
    this.#chunks.push(chunk);
    done();
  }

  get text() {
    return Buffer.concat(this.#chunks).toString();
  }
}

/** Gives the exit code and the output, with nothing on stdin. `signal` stands for SIGTERM. */
export async function runInProcess(args, { cwd, env, packs, signal }) {
  captureConsole();
  const folder = realpathSync(cwd);
  const own = Object.assign(new EventEmitter(), {
    cwd: () => folder,
    env: definedIn(env),
    stdin: Readable.from([]),
    stdinFd: nothing,
    stdout: new Capture(),
    stderr: new Capture(),
    exit() {},
  });
  signal.addEventListener('abort', () => own.emit('SIGTERM'));
  const code = await current.run(own, () => main(args.map(String), packs, own));
  return { code, stdout: own.stdout.text, stderr: own.stderr.text };
}
