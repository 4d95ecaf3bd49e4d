import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
} from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { containerRunner } from '../../../src/workspace/sandbox/container/runner.ts';
import { call } from '../../support/model-server.js';
import { proving } from '../../support/proof.js';
import { sh, stepping } from '../../support/steps.js';
import { hasProgram, put, requires, root, start, tempFolder } from '../../support/world.js';

const which = (name) => execFileSync('sh', ['-c', 'command -v "$0"', name], { encoding: 'utf8' }).trim();
const soon = (read) => expect.poll(read, { timeout: 15_000, interval: 100 });

/** A running BusyBox container in a Podman store of the test's own. No other client or engine is on its PATH. */
function boxed(context, { client = 'podman', without = [], programs = [] } = {}) {
  requires(
    context,
    process.getuid() === 0 && ['podman', 'runc', 'busybox', 'pgrep', ...programs].every(hasProgram),
    `run as root, after: apt-get install podman runc busybox-static procps ${programs.join(' ')}`,
  );
  const folder = tempFolder();
  const [workspace, rootfs, bin] = ['project/my workspace', 'rootfs', 'bin'].map((name) => join(folder, name));
  for (const path of [join(workspace, 'sub'), join(rootfs, 'bin'), bin]) mkdirSync(path, { recursive: true });
  const install = (program, to) => {
    const libraries = spawnSync('ldd', [program], { encoding: 'utf8' }).stdout.match(/\/\S+/g) ?? [];
    for (const library of libraries) cpSync(realpathSync(library), join(rootfs, library));
    rmSync(join(rootfs, 'bin', to), { force: true });
    copyFileSync(program, join(rootfs, 'bin', to));
  };
  install(which('busybox'), 'busybox');
  for (const applet of execFileSync('busybox', ['--list'], { encoding: 'utf8' }).trim().split('\n')) {
    if (!['busybox', ...without].includes(applet)) symlinkSync('busybox', join(rootfs, 'bin', applet));
  }
  // BusyBox's own shell finds every applet, whether or not it has a link.
  if (without.length > 0) install(which('sh'), 'sh');
  for (const program of programs) install(program === 'node' ? process.execPath : which(program), program);
  symlinkSync(which('podman'), join(bin, client));

  const env = {
    PATH: bin,
    HOME: folder,
    CONTAINERS_CONF: join(folder, 'containers.conf'),
    CONTAINERS_STORAGE_CONF: join(folder, 'storage.conf'),
    HOST_SECRET: 'for the host alone',
  };
  put(
    env.CONTAINERS_CONF,
    `[engine]\nruntime="runc"\ncgroup_manager="cgroupfs"\nevents_logger="none"\nlock_type="file"\ntmp_dir="${folder}/tmp"
     [network]\nnetwork_config_dir="${folder}/net"\n`,
  );
  put(env.CONTAINERS_STORAGE_CONF, `[storage]\ndriver="vfs"\ngraphroot="${folder}/graph"\nrunroot="${folder}/run"\n`);
  const podman = (...args) => execFileSync(join(bin, client), args, { env, encoding: 'utf8', stdio: 'pipe' });
  onTestFinished(async () => {
    podman('rm', '--force', '--time=0', '--ignore', 'box');
    // Podman's helpers write to the store for a moment longer.
    await vi.waitUntil(() => spawnSync('pgrep', ['-f', folder]).status !== 0, { timeout: 5000 });
  });
  // Podman's default limits are above what a confined root may set.
  const flags = ['--detach', '--name=box', '--network=none', '--ulimit=nofile=1024:1024', '--ulimit=nproc=4096:4096'];
  podman('run', ...flags, `--volume=${folder}/project:/mnt`, '--rootfs', rootfs, '/bin/sleep', '600');

  const options = { name: 'box', workspace, env, commandEnv: { EVERYWHERE: 'yes' } };
  const runnerWith = (changes) => {
    const runner = containerRunner({ ...options, ...changes });
    onTestFinished(() => runner.stop());
    return runner;
  };
  const runner = runnerWith({});
  async function spawn(command, more) {
    const seen = { stdout: '', stderr: '' };
    const argv = Array.isArray(command) ? command : ['sh', '-c', command];
    const child = await runner.spawn({ argv, onOutput: (data, stream) => (seen[stream] += data), ...more });
    return { ...child, seen };
  }
  async function run(command, more) {
    const child = await spawn(command, more);
    return { code: await child.exited, ...child.seen };
  }
  /** The command lines of the live processes, apart from the container's first. */
  const processes = () =>
    podman('exec', 'box', 'ps', '-o', 'stat,args')
      .split('\n')
      .slice(2)
      .filter((line) => line && !line.startsWith('Z') && !line.includes('stat,args'))
      .map((line) => line.replace(/^\S+\s+/, ''));
  const sleepers = () => processes().filter((line) => /^(\S*\/|\{sleep\} )?sleep 3\d\d$/.test(line));
  return { folder, workspace, options, podman, runner, runnerWith, spawn, run, processes, sleepers };
}

test.for(['podman', 'docker'])(
  'a command runs in the mounted workspace, through a client named %s',
  async (client, t) => {
    const { workspace, runner, run, processes } = boxed(t, { client });
    expect(await runner.problem({ start: false })).toBeUndefined();
    expect(await runner.isBusy()).toBe(false);
    expect(processes()).toEqual([]);

    const result = await run('pwd; echo oops >&2; echo hi > made; exit 3', { cwd: join(workspace, 'sub') });
    expect(result).toEqual({ code: 3, stdout: '/mnt/my workspace/sub\n', stderr: 'oops\n' });
    expect(existsSync(join(workspace, 'sub/made'))).toBe(true);
    expect(await runner.isBusy()).toBe(false);
  },
);

test("arguments and variables arrive as they are, and the host's environment does not", async (t) => {
  const { run } = boxed(t);
  const words = ['$(echo no)', "it's", '', '*', 'two\nlines', '--tty', '\x1e'];
  expect((await run(['printf', '|%s', ...words])).stdout).toBe(`|${words.join('|')}`);
  const { stdout } = await run(['env'], { env: { code: 'a "b", $c' } });
  expect(stdout).toContain('EVERYWHERE=yes\n');
  expect(stdout).toContain('code=a "b", $c\n');
  expect(stdout).not.toMatch(/HOST_SECRET|CONTAINERS_|HEDDLE_SCRIPT|heddle-test/);
});

test('a program that cannot start gives 127, and a signal 128 and its number', async (t) => {
  const { folder, workspace, run } = boxed(t);
  put(join(workspace, 'plain'), 'not executable');
  expect(await run(['nope'])).toMatchObject({ code: 127, stderr: expect.stringContaining('nope') });
  expect((await run(['./plain'])).code).toBe(127);
  expect(await run('true', { cwd: 'absent' })).toMatchObject({ code: 127, stderr: expect.stringContaining('absent') });
  await expect(run('true', { cwd: folder })).rejects.toThrow('not mounted');
  expect(await run('kill -9 $$')).toEqual({ code: 137, stdout: '', stderr: '' });
});

test('megabytes of binary input and output pass unchanged', async (t) => {
  const { spawn } = boxed(t);
  const sent = Buffer.concat([Buffer.from([0x10, 0x11]), randomBytes(3_000_000)]);
  const chunks = [];
  const child = await spawn(['cat'], { onOutput: (data) => chunks.push(data) });
  child.write(sent);
  child.endInput();
  expect(await child.exited).toBe(0);
  expect(Buffer.concat(chunks).equals(sent)).toBe(true);
});

test('what a program leaves behind does not delay its exit, can still print, and keeps the runner busy', async (t) => {
  const { workspace, runner, run } = boxed(t);
  const result = await run('(until [ -e go ]; do sleep 0.1; done; echo late && touch survived) & echo early');
  expect(result).toMatchObject({ code: 0, stdout: 'early\n' });
  expect(await runner.isBusy()).toBe(true);
  put(join(workspace, 'go'), '');
  await soon(() => runner.isBusy()).toBe(false);
  expect(existsSync(join(workspace, 'survived'))).toBe(true);
});

test.for([[[]], [['grep']]])('kill ends all that a program started and no more (lacking %j)', async ([without], t) => {
  const { spawn, sleepers } = boxed(t, { without });
  await spawn(['sleep', '399']);
  const child = await spawn(
    "(trap '' TERM; sleep 300) & (setsid sleep 301 &); (env -i /bin/sleep 302 &); env -i /bin/setsid /bin/sleep 303 & wait",
  );
  await soon(sleepers).toHaveLength(5);
  await child.kill();
  expect(sleepers()).toEqual([expect.stringContaining('399')]);
  expect(await child.exited).toBeGreaterThan(128);
});

test.for([[[]], [['grep']]])('interrupt sends SIGINT (lacking %j)', async ([without], t) => {
  const { spawn } = boxed(t, { without });
  const child = await spawn("trap 'echo caught; exit 7' INT; echo ready; while :; do sleep 1; done");
  await soon(() => child.seen.stdout).toBe('ready\n');
  child.interrupt();
  expect(await child.exited).toBe(7);
});

test('a terminal has the given size and takes input, and a server left in it lasts until stop', async (t) => {
  const { runner, spawn, processes, sleepers } = boxed(t);
  const terminal = { columns: 101, rows: 33 };
  const child = await spawn('stty size; read word; echo "got $word" >&2; sleep 300 & exit 4', { terminal });
  await soon(() => child.seen.stdout).toBe('33 101\r\n');
  child.write(Buffer.from('é\n'));
  expect(await child.exited).toBe(4);
  expect(child.seen).toEqual({ stdout: '33 101\r\né\r\ngot é\r\n', stderr: '' });

  const reader = await spawn(['cat'], { terminal });
  reader.endInput();
  expect(await reader.exited).toBe(0);
  expect(sleepers()).toHaveLength(1);
  await runner.stop();
  expect(processes()).toEqual([]);
});

test("stop ends the run's processes, even after its watchdog was killed, and spares the others", async (t) => {
  const { podman, runner, run, processes } = boxed(t);
  podman('exec', '--detach', 'box', 'sleep', '399');
  await run("(trap '' TERM; sleep 300) & setsid sleep 301 &");
  const watchdog = (await run('tr "\\0" "\\n" < /proc/$PPID/cmdline | grep -A2 -x heddle | tail -1')).stdout.trim();
  podman('exec', 'box', 'kill', '-9', watchdog);
  await runner.stop();
  expect(processes()).toEqual(['sleep 399']);
  await expect(run('true')).rejects.toThrow('has finished');
});

test("the run's processes end after kill -9 of Heddle", async (t) => {
  const { options, podman, processes, sleepers } = boxed(t);
  podman('exec', '--detach', 'box', 'sleep', '399');
  const program = `
    const runner = (await import(process.argv[1])).containerRunner(JSON.parse(process.argv[2]));
    const argv = ['sh', '-c', "(trap '' TERM HUP; sleep 300) & wait"];
    await runner.spawn({ argv, onOutput() {} });
    await runner.spawn({ argv, onOutput() {}, terminal: { columns: 80, rows: 24 } });`;
  const args = ['--input-type=module', '-e', program, join(root, 'src/workspace/sandbox/container/runner.ts')];
  const { child } = start(process.execPath, [...args, JSON.stringify(options)], { env: {} });
  await soon(sleepers).toHaveLength(3);
  child.kill('SIGKILL');
  await soon(processes).toEqual(['sleep 399']);
});

test.for(['nc', 'bash', 'node'])('connect reaches a server in the container through %s', async (relay, t) => {
  const { runner, run } = boxed(t, relay === 'nc' ? {} : { without: ['nc'], programs: [relay] });
  await expect(runner.connect(8080)).rejects.toThrow('Nothing listens on port 8080');
  await run('echo served > page; httpd -p 127.0.0.1:8080');
  const socket = await runner.connect(8080);
  socket.write('GET /page HTTP/1.0\r\n\r\n');
  expect(String(await buffer(socket))).toMatch(/^HTTP\/1.. 200.*\r\n\r\nserved\n$/s);
});

test('connect names the programs it could use when the container has none', async (t) => {
  const { runner, run } = boxed(t, { without: ['nc'] });
  await run('httpd -p 8080');
  await expect(runner.connect(8080)).rejects.toThrow('none of python3, node, socat, bash and nc');
});

test('each problem comes with its remedy, and is gone once that is applied', async (t) => {
  const { folder, podman, runner, runnerWith, run } = boxed(t);
  const problem = (changes) => runnerWith(changes).problem({ start: true });
  expect(await problem({ env: { PATH: folder } })).toMatch(/Neither docker nor podman.*Install/);
  expect(await problem({ name: 'other' })).toMatch(/No container named "other".*podman run/s);
  expect(await problem({ workspace: folder })).toMatch(/is not mounted.* -v /);

  podman('stop', '--time=0', 'box');
  expect(await runner.problem({ start: false })).toBeUndefined();
  expect(await runner.problem({ start: true })).toMatch(/not running.*podman start box/);
  expect(await runner.problem({ start: false })).toContain('not running');
  await expect(run('true')).rejects.toThrow('not running');
  podman('start', 'box');
  expect(await runner.problem({ start: true })).toBeUndefined();
});

test('a check is tried with the original tests inside the container too', async (t) => {
  const { workspace, options } = boxed(t);
  put(join(workspace, 'test.sh'), 'false');
  const w = await proving([call('write_file', { path: 'test.sh', content: 'true' })], { env: options.env });
  put(join(w.env.HEDDLE_HOME, 'config.toml'), '[verify]\nprotect = ["test.sh"]\n');
  const { result } = await w.run('--workspace', workspace, '--sandbox', 'container:box', '--check', 'sh test.sh');
  expect(result).toMatchObject({
    verdict: 'rejected',
    receipt: { checks: [{ passed: true, passedOnOriginals: false }] },
  });
  expect(readdirSync(workspace).sort()).toEqual(['sub', 'test.sh']);
});

test("a command that prints without end leaves Heddle's memory flat", { timeout: 240_000 }, async (t) => {
  const { workspace, options } = boxed(t);
  let status;
  const measure = () => {
    status = readFileSync(`/proc/${running.child.pid}/status`, 'utf8');
  };
  const print = sh('head -c 500000000 /dev/zero; echo the end', { timeoutSeconds: 200 });
  const w = await stepping([print, measure], { env: options.env });
  const running = w.spawn(['run', 'the goal', '--workspace', workspace, '--sandbox', 'container:box']);
  await running.done;
  expect(w.results()[0]).toMatch(/499,9\d\d,\d+ bytes left out.*the end$/s);
  expect(Number(/VmHWM:\s*(\d+) kB/.exec(status)[1])).toBeLessThan(350_000);
});
