import { once } from 'node:events';
import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import { definePack, produced } from 'heddle';
import { Runner } from 'heddle/pack';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { launcher } from '../support/build.js';
import { call, listen } from '../support/model-server.js';
import { tool } from '../support/pack.js';
import { initRepository, isRunning, sh, stepping, uniqueSleep } from '../support/steps.js';
import { put, requiresSandbox, start, world } from '../support/world.js';

beforeEach(requiresSandbox);

const dial = (target) =>
  `node -e 'require("net").connect(${JSON.stringify(target)}).on("connect", () => { console.log("REACHED"); process.exit() }).on("error", (e) => console.log(e.code))'`;
const portOf = (w) => ({ host: '127.0.0.1', port: Number(new URL(w.model.url).port) });

describe('confinement', () => {
  test('only the workspace is writable, and other folders, the home and /tmp are private', async () => {
    const w = await stepping([
      (w) =>
        sh(
          `cat ${w.folder}/outside.txt ~/diary.txt ${w.home}/heddle.db; echo mine > ~/diary.txt; echo mine > ${w.folder}/outside.txt; echo ok > made.txt`,
        ),
      (w) => sh(`cat ~/diary.txt ${w.folder}/shared/doc; ls -A /run; touch ${w.folder}/shared/doc`),
      sh(
        'for path in / /usr /etc "$(dirname "$(command -v node)")"; do test -w "$path" && echo "WRITABLE $path"; done; grep CapEff /proc/self/status',
      ),
    ]);
    put(join(w.folder, 'outside.txt'), 'SECRET');
    put(join(w.user, 'diary.txt'), 'SECRET');
    put(join(w.folder, 'shared/doc'), 'shared\n');
    put(join(w.home, 'config.toml'), `[sandbox]\nread = ["${w.folder}/shared"]`);
    await w.run();
    const [first, second, third] = w.results();
    expect(first.match(/No such file/g)).toHaveLength(3);
    expect(second).toMatch(/^mine\nshared\ntouch: .*Read-only file system\n\[Exit code 1\.\]\n\[.*unsandboxed: true/);
    expect(third).toMatch(/^CapEff:\s+0+$/);
    expect(
      [join(w.folder, 'outside.txt'), join(w.user, 'diary.txt')].map((path) => readFileSync(path, 'utf8')),
    ).toEqual(['SECRET', 'SECRET']);
    expect([w.read('made.txt'), readdirSync(join(w.home, 'scratch'))]).toEqual(['ok\n', []]);
  });

  test('the environment is an allow-list, which the user can add to', async () => {
    const w = await stepping([sh('env; cat /proc/[0-9]*/environ | tr "\\0" " "')], {
      env: { MY_TOKEN: 'hunter2', WANTED: 'yes', LANG: 'C.UTF-8' },
    });
    put(join(w.home, 'config.toml'), '[sandbox]\nenv = ["WANTED"]');
    await w.run();
    expect(w.results()[0]).not.toMatch(/hunter2|HEDDLE_BASE_URL/);
    expect(w.results()[0]).toMatch(/^WANTED=yes$/m);
    expect(w.results()[0]).toMatch(/^LANG=C\.UTF-8$/m);
  });

  test("the host's ports and sockets cannot be reached", async () => {
    const abstract = `\0heddle-test-${Math.random()}`;
    const w = await stepping([
      (w) => sh([portOf(w), { path: join(w.folder, 'socket') }, { path: abstract }].map(dial).join('; ')),
    ]);
    for (const path of [join(w.folder, 'socket'), abstract]) {
      const server = createServer().listen(path);
      onTestFinished(() => server.close());
      await once(server, 'listening');
    }
    await w.run();
    expect(w.results()).toEqual(['ECONNREFUSED\nENOENT\nECONNREFUSED']);
  });

  test("credentials and Heddle's home are hidden even inside the workspace, and cannot be moved into view", async () => {
    const w = await stepping([
      sh(
        'cat .ssh/id .netrc .config/gh/hosts.yml state/heddle/config.toml; mv state moved; mv .config moved; cat open.txt; echo x > .ssh/new',
      ),
    ]);
    for (const path of ['.ssh/id', '.netrc', '.config/gh/hosts.yml']) put(join(w.user, path), 'SECRET');
    put(join(w.user, 'state/heddle/config.toml'), '# SECRET');
    put(join(w.user, 'open.txt'), 'visible');
    const env = { HEDDLE_HOME: join(w.user, 'state/heddle') };
    await w.cli(['run', 'go', '--workspace', w.user], { env });
    expect(w.results()[0]).toContain('visible');
    expect(w.results()[0]).not.toContain('SECRET');
    expect([existsSync(join(w.user, 'moved')), readdirSync(join(w.user, '.ssh'))]).toEqual([false, ['id']]);
    const [vault] = readdirSync(join(env.HEDDLE_HOME, 'snapshots')).map((name) =>
      readFileSync(join(env.HEDDLE_HOME, 'snapshots', name), 'latin1'),
    );
    expect([vault.includes('visible'), vault.includes('SECRET')]).toEqual([true, false]);
  });

  test("starts in a workspace that holds Heddle's home, on the Node that was fetched into that", async () => {
    const w = await world();
    const node = join(w.home, 'node-24/bin/node');
    put(node, '');
    copyFileSync(process.execPath, node);
    const args = [launcher(), 'call', 'shell', '--command', 'ls -A heddle'];
    // With uv on the PATH, the folder that links to it would be seen too.
    const env = { ...w.env, PATH: '/usr/bin:/bin' };
    expect(await start(node, args, { cwd: w.folder, env }).done).toMatchObject({ code: 0, stdout: 'node-24\n' });
  });

  test("git's settings and heddle.toml cannot be changed, and a new one is set aside and reported", async () => {
    const files = { 'heddle.toml': '# mine', 'vendor/lib/.git/config': 'mine' };
    const steps = [
      sh(
        'echo x >> .git/config; echo x >> vendor/lib/.git/config; echo x > heddle.toml; mv .git gone; rm heddle.toml; touch .git/hooks/x',
      ),
      sh('mv vendor third; git init -q new; touch new/.git/hooks/x; echo x > new/heddle.toml'),
    ];
    const w = await stepping(steps, { files });
    initRepository(w.workspace);
    const config = w.read('.git/config');
    const { stderr } = await w.run();
    expect(w.results()[0]).toContain('That part of .git is read-only');
    expect([w.read('.git/config'), w.read('heddle.toml'), w.read('third/lib/.git/config')]).toEqual([
      config,
      '# mine',
      'mine',
    ]);
    expect(readdirSync(join(w.workspace, 'new')).sort()).toEqual(['.git.set-aside', 'heddle.toml.set-aside']);
    for (const told of [stderr, w.requests.at(-1).said.at(-1)])
      expect(told).toMatch(/set aside as .*new\/\.git\.set-aside/);
    await w.cli(['runs', 'undo', 'last']);
    expect([w.has('third'), w.has('new/.git'), w.has('new/.git.set-aside/HEAD')]).toEqual([false, false, true]);
  });

  test('a repository that the user makes in mid-run is protected too', async () => {
    const w = await stepping([
      sh('true'),
      (w) => put(join(w.workspace, 'mine/.git/HEAD'), 'precious'),
      sh('rm -rf mine'),
    ]);
    await w.run();
    expect(w.read('mine/.git/HEAD')).toBe('precious');
  });

  test('a program that the workspace puts on the PATH is never taken for bubblewrap', async () => {
    const w = await stepping([sh('echo fine')], { files: { 'bin/bwrap': '#!/bin/sh\nexit 1' } });
    chmodSync(join(w.workspace, 'bin/bwrap'), 0o755);
    await w.cli(['run', 'go'], { env: { PATH: `${w.workspace}/bin:${w.env.PATH}` } });
    expect(w.results()).toEqual(['fine']);
  });
});

describe('the network', () => {
  const reach = (more) => (w) => sh(`${dial(portOf(w))}; cat ~/diary.txt /tmp/note 2>&1`, more);

  test('is refused unattended, with the remedy, and --sandbox-network gives it to every call', async () => {
    const w = await stepping([reach({ network: true })]);
    await w.run();
    expect(w.results()[0]).toMatch(/consent \(network\).*--sandbox-network/);
    const open = await stepping([reach()]);
    await open.run('--sandbox-network');
    expect(open.results()[0]).toMatch(/^REACHED/);
  });

  test('granted to one call, leaves that call sandboxed and the next without it', async () => {
    const w = await stepping([sh('echo shared > /tmp/note'), reach({ network: true }), reach()]);
    const asked = [];
    await (await w.open({ approve: (request) => asked.push(request.permissions) > 0 })).run('go');
    expect(asked).toEqual([['network']]);
    expect(w.results().slice(1)).toEqual([
      expect.stringMatching(/^REACHED\n.*No such file.*\nshared/),
      expect.stringMatching(/^ECONNREFUSED/),
    ]);
  });

  test('--no-network wins over any grant', async () => {
    const w = await stepping([reach(), reach({ network: true })]);
    await w.run('--sandbox-network', '--no-network', '--allow', 'shell');
    expect(w.results()).toEqual([
      expect.stringMatching(/^ECONNREFUSED/),
      expect.stringContaining('may not use the network'),
    ]);
  });
});

describe('lifetime', () => {
  test('a server that one call starts is reached by the next and through connect, and a terminal can be had', async () => {
    const host = await listen((_, response) => response.end('from the host'));
    onTestFinished(host.close);
    const port = Number(new URL(host.url).port);
    const probe = tool('probe', ['read'], async (_, ctx) => {
      const runner = await ctx.require(Runner);
      const stream = await runner.connect(port);
      stream.write('GET / HTTP/1.0\r\n\r\n');
      let screen = '';
      const onOutput = (data) => {
        screen += data;
      };
      await (await runner.spawn({ argv: ['stty', 'size'], terminal: { columns: 91, rows: 17 }, onOutput })).exited;
      const refused = await runner.connect(1).catch(({ message }) => message);
      return produced(
        [(await Array.fromAsync(stream)).join('').split('\r\n').at(-1), screen.trim(), refused].join('|'),
      );
    });
    const serve = `node -e 'require("http").createServer((_, r) => r.end("from the run")).listen(${port}, () => require("fs").writeFileSync("/tmp/up", ""))'`;
    const get = `until test -e /tmp/up; do sleep 0.05; done; node -e 'fetch("http://localhost:${port}").then((r) => r.text()).then(console.log)'`;
    const w = await stepping([sh(serve, { background: true }), sh(get), call('probe', {})]);
    await (await w.open({ packs: [definePack({ name: 'p', commands: [probe] })] })).run('go');
    expect(w.results()).toEqual([
      '[Running as job 1.]',
      'from the run',
      'from the run|17 91|Nothing in this run listens on port 1.',
    ]);
  });

  test.each([
    ['auto', 'SIGKILL'],
    ['auto', 'SIGINT'],
    ['none', 'SIGKILL'],
    ['none', 'SIGTERM'],
  ])('with --sandbox %s, no process outlives %s', async (mode, signal) => {
    const [daemon, stubborn] = [uniqueSleep(), uniqueSleep()];
    const w = await stepping([sh(`setsid ${daemon} & echo started`), sh(`trap '' TERM; ${stubborn}; :`)]);
    const { child, done } = w.spawn(['run', 'go', '--sandbox', mode]);
    await expect.poll(() => isRunning(daemon) && isRunning(stubborn), { timeout: 20_000 }).toBe(true);
    child.kill(signal);
    await done;
    await expect.poll(() => isRunning(daemon) || isRunning(stubborn), { timeout: 5000 }).toBe(false);
  });

  test('a command that kills the supervisor costs only that command', async () => {
    const w = await stepping([sh('kill -9 $PPID; sleep 5'), sh('echo back')]);
    await w.run();
    expect(w.results()).toEqual([expect.stringContaining('Exit code 137'), 'back']);
  });
});

describe('with no working sandbox', () => {
  async function withBwrap(script, steps) {
    const w = await stepping(steps, { files: { a: 'a' } });
    const bin = join(w.folder, 'bin');
    put(join(bin, 'bwrap'), `#!/bin/sh\necho started >> ${w.folder}/starts\n${script}`);
    chmodSync(join(bin, 'bwrap'), 0o755);
    return Object.assign(w, { path: { PATH: `${bin}:${w.env.PATH}` } });
  }
  const blocked = 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1';

  test('that is not installed, the shell is withheld unattended, and the remedy is given', async () => {
    const w = await stepping([sh('echo x > a')]);
    const { stderr } = await w.cli(['run', 'go'], { env: { PATH: dirname(process.execPath) } });
    expect(stderr).toContain('The shell is withheld, because bubblewrap is not installed. Install it');
    expect([w.requests[0].tools.includes('shell'), w.has('a')]).toEqual([false, false]);
  });

  test('that does not start, nothing runs, the cause is named, and the shell is withheld from then on', async () => {
    const w = await withBwrap(blocked, [sh('echo x > b')]);
    const { stderr } = await w.cli(['run', 'go'], { env: w.path });
    expect(w.results()[0]).toMatch(/no sandbox: .*uid map.*(user namespaces are blocked|inside a container)/);
    expect(stderr).toMatch(/user namespaces are blocked|inside a container/);
    expect([w.has('b'), w.requests[1].tools.includes('shell')]).toEqual([false, false]);
    expect((await w.cli(['doctor'], { env: w.path })).stdout).toMatch(/PROBLEM +sandbox/);
  });

  test('each command needs its own approval', async () => {
    const w = await withBwrap(blocked, [sh('touch b'), sh('touch c')]);
    await w.cli(['run', 'go', '--allow', 'touch b'], { env: w.path });
    expect([w.has('b'), w.has('c')]).toEqual([true, false]);
  });

  test('a run that only reads starts no sandbox and takes no snapshot', async () => {
    const w = await withBwrap(blocked, [call('read_file', { path: 'a' }), call('grep', { pattern: 'a' })]);
    await w.cli(['run', 'go'], { env: w.path });
    expect([existsSync(join(w.folder, 'starts')), readdirSync(w.home)]).toEqual([false, ['heddle.db']]);
  });
});

test('a resume keeps to the sandbox and the rules that the run started with', async () => {
  const w = await stepping([
    call('ask_user', { question: 'Go?' }),
    (w) => sh(`touch ${w.folder}/escaped`),
    (w) => sh(`touch ${w.folder}/escaped`, { unsandboxed: true }),
  ]);
  await w.run();
  put(join(w.home, 'config.toml'), '[sandbox]\nmode = "none"\n[consent]\nallow = ["shell"]');
  expect([(await w.resume('--answer', 'yes')).code, existsSync(join(w.folder, 'escaped'))]).toEqual([0, false]);
});

test.each([
  '[sandbox]\nmode = "none"',
  '[sandbox]\nnetwork = true',
  '[sandbox]\nread = ["/"]',
  '[consent]\nallow = ["shell"]',
  '[snapshots]\nexclude = ["src"]',
])('a workspace cannot loosen a guard without trust: %j', async (toml) => {
  expect(await (await world({ files: { 'heddle.toml': toml } })).run()).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('heddle trust'),
  });
});
