// One work tree for each project, reused between commits, with what is installed in it kept by its manifests.
import { spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { readlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { MANIFEST } from './files.js';
import { git, linesOf } from './pick.js';

const SUITE_SECONDS = 120;
const INSTALL_SECONDS = 600;
const LOCK_POLL_MS = 200;

const TOOLCHAINS = {
  python: { installed: '.venv', suite: '.venv/bin/python -m pytest' },
  javascript: { installed: 'node_modules', suite: 'npm test' },
  // Go would otherwise answer from the results of an earlier run.
  go: { suite: 'go test ./...', forget: 'go clean -testcache' },
  rust: { installed: 'Cargo.lock', suite: 'cargo test' },
};
const KEPT = ['/.venv', '/node_modules', '/target', '/Cargo.lock', '*.egg-info'];

export const hash = (text) => createHash('sha256').update(text).digest('hex').slice(0, 16);
export const readJson = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined);

export function writeJson(path, value) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, `${JSON.stringify(value, null, 2)}\n`);
  renameSync(`${path}.new`, path);
}

const groups = new Set();
function endGroup(pid) {
  groups.delete(pid);
  try {
    process.kill(-pid, 'SIGKILL');
  } catch {
    // It has ended by itself.
  }
}
process.on('exit', () => groups.forEach(endGroup));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

/** Runs a program in a group of its own, since broken code can hang in a grandchild. `code` is null if time ran out. */
export async function execute([program, ...args], { seconds, ...options }) {
  const started = performance.now();
  const child = spawn(program, args, { ...options, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  groups.add(child.pid);
  const timer = setTimeout(() => endGroup(child.pid), seconds * 1000);
  const texts = [child.stdout, child.stderr].map(async (stream) => Buffer.concat(await stream.toArray()).toString());
  const [code] = await once(child, 'exit');
  const ended = performance.now();
  clearTimeout(timer);
  endGroup(child.pid);
  const [stdout, stderr] = await Promise.all(texts);
  return { code, stdout, stderr, ended, seconds: (ended - started) / 1000 };
}

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Lends a project's work tree to one process at a time, so that `run` can start while `prepare` goes on. */
export async function withWorktree(folders, project, work) {
  const lock = join(folders.data, `${project.name}.lock`);
  for (;;) {
    try {
      symlinkSync(String(process.pid), lock);
      break;
    } catch (error) {
      if (error.code !== 'EEXIST') throw error;
    }
    const owner = await readlink(lock).catch(() => undefined);
    if (owner && !isRunning(Number(owner))) unlinkSync(lock);
    else await sleep(LOCK_POLL_MS);
  }
  try {
    await work(openWorktree(folders, project));
  } finally {
    unlinkSync(lock);
  }
}

function openWorktree({ clones, data }, project) {
  const { name, language } = project;
  const setup = readJson(join(data, 'setup.json'))?.[name];
  const { installed, suite, forget } = TOOLCHAINS[language];
  const cwd = join(data, 'trees', name);
  const cache = join(data, 'installs', name);
  const home = join(data, 'user');
  const caches = { CARGO_HOME: join(home, '.cargo'), GOPATH: join(home, 'go'), GOCACHE: join(home, '.cache/go-build') };
  // Heddle's own vitest and tsc must not stand in for a project's.
  const path = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'));
  const env = {
    PATH: [dirname(process.execPath), ...path].join(delimiter),
    HOME: home,
    LANG: 'C.UTF-8',
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
    ...caches,
  };
  for (const folder of [cache, ...Object.values(caches)]) mkdirSync(folder, { recursive: true });
  if (!existsSync(cwd)) {
    git(data, ['clone', '--quiet', join(clones, name), cwd]);
    writeFileSync(join(cwd, '.git/info/exclude'), `${KEPT.join('\n')}\n`);
  }
  const shell = (command, options) => execute(['sh', '-c', command], { cwd, env, seconds: SUITE_SECONDS, ...options });
  const read = (file) => (existsSync(join(cwd, file)) ? readFileSync(join(cwd, file), 'utf8') : undefined);
  const [backup, current] = ['backup.json', 'current.json'].map((file) => join(cache, file));

  function dependencies(file) {
    if (file !== 'package.json') return read(file);
    const manifest = JSON.parse(read(file));
    return JSON.stringify([manifest.dependencies, manifest.devDependencies]);
  }

  return {
    cwd,
    env,
    read,
    git: (args, input) => git(cwd, args, input),
    forgetResults: async () => forget && shell(forget),
    suite: (seconds = SUITE_SECONDS) => shell(suite, { seconds, env: { ...env, CARGO_NET_OFFLINE: 'true' } }),

    /** Has the next checkout put back an installed file, even after a crash. */
    protect: (file) => writeJson(backup, { file, text: read(file) }),

    /** Leaves the tree clean at a commit, or at a new one that adds a patch to it. */
    checkout(commit, patch) {
      const saved = readJson(backup);
      if (saved) writeFileSync(join(cwd, saved.file), saved.text);
      rmSync(backup, { force: true });
      git(cwd, ['checkout', '--quiet', '--force', '-B', 'replay', commit]);
      git(cwd, ['clean', '-qfdx', ...KEPT.flatMap((pattern) => ['-e', pattern])]);
      if (!patch) return;
      git(cwd, ['apply', '--index'], patch);
      git(cwd, ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com', 'commit', '-qm', 'Add tests']);
    },

    async installAt(commit) {
      this.checkout(commit);
      const failed = await this.install();
      if (failed) throw new Error(`${name} no longer installs at ${commit}:\n${failed.stderr}`);
    },

    /** Installs what the checked-out manifests ask for. Gives the failed command's result, if it fails. */
    async install() {
      const tracked = linesOf(git(cwd, ['ls-files']));
      const manifests = tracked.filter((file) => MANIFEST.test(file) && !file.includes('/'));
      const key = hash(JSON.stringify([setup, manifests.map(dependencies)]));
      const place = installed && !tracked.includes(installed) && join(cwd, installed);
      const previous = readJson(current);
      if (previous === key && (!place || existsSync(place))) return;
      rmSync(current, { force: true });
      if (place && existsSync(place)) {
        if (previous) renameSync(place, join(cache, previous));
        else rmSync(place, { recursive: true });
      }
      if (place && existsSync(join(cache, key))) renameSync(join(cache, key), place);
      else if (setup) {
        // Only the installer sees the machine's own settings, which name its registries.
        const result = await shell(setup, { env: { ...process.env, ...caches }, seconds: INSTALL_SECONDS });
        if (result.code !== 0) return result;
      }
      writeJson(current, key);
    },
  };
}
