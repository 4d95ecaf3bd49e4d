import dns from 'node:dns';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { upstream, useOnly } from '../support/hosts.js';
import { sh, stepping } from '../support/steps.js';
import { hasProgram, put, requires, requiresSandbox } from '../support/world.js';

/** The names that Heddle has looked up. None reaches a real resolver. */
let lookups;

beforeEach((context) => {
  requiresSandbox(context);
  requires(context, hasProgram('curl'), 'apt-get install curl');
  lookups = [];
  const resolver = vi.spyOn(dns.promises, 'lookup').mockImplementation(async (name) => {
    lookups.push(name);
    if (name.startsWith('inner.')) return [{ address: '127.0.0.1' }];
    throw Object.assign(new Error('not found'), { code: 'ENOTFOUND' });
  });
  onTestFinished(() => resolver.mockRestore());
});

const get = (args, more) => sh(`curl -s ${args}`, more);

/** A world with a person who gives these answers in turn. */
async function attended(steps, answers, options) {
  const site = await upstream();
  const w = await stepping(steps, options);
  const asked = [];
  const approve = (request) => answers[asked.push(request) - 1]?.() ?? false;
  useOnly({ ...w.env, ...site.env });
  const heddle = await w.open({ approve });
  return { w, site, asked, heddle };
}

test('a command reaches an allowed host, and no other by any way round', async () => {
  const site = await upstream((url, response) =>
    url.pathname === '/away'
      ? response.writeHead(302, { location: 'http://other.test/' }).end()
      : response.end(`from ${url.host}`),
  );
  const steps = [
    get('http://ok.test/ http://a.wild.test/ --next -s --proxytunnel http://ok.test/tunnelled'),
    get('http://other.test/'),
    get('https://other.test/ http://wild.test/ http://notok.test/'),
    get('-L http://ok.test/away'),
    get('http://ok.test:8080/'),
    get(`--noproxy '' http://127.0.0.1:${site.port}/ http://0x7f.1:${site.port}/`),
    get(
      `--noproxy '*' http://127.0.0.1:${site.port}/; tail -n +3 /proc/net/dev | cut -d: -f1; wc -l < /proc/net/route`,
    ),
    get('-H "Host: other.test" http://ok.test/header'),
    get('--proxytunnel -H "Host: other.test" http://ok.test/header'),
    get('--connect-to other.test:443:ok.test:443 https://other.test/'),
    get('http://inner.wild.test/'),
  ];
  const w = await stepping(steps, { env: site.env });
  put(join(w.home, 'config.toml'), '[sandbox]\nhosts = ["*.Wild.test"]');
  const { stderr } = await w.cli(['run', 'go', '--allow', 'host:ok.test']);
  expect(w.results()).toEqual([
    'from ok.testfrom a.wild.testfrom ok.test',
    expect.stringContaining('[other.test is not an allowed host'),
    expect.stringMatching(/other\.test is not.* wild\.test is not.* notok\.test is not/),
    expect.stringContaining('other.test is not an allowed host'),
    expect.stringContaining('ok.test:8080 is not an allowed host'),
    expect.stringContaining('it is a loopback address'),
    // With no interface but its own loopback, there is no way to a resolver either.
    expect.stringMatching(/^ *lo\n[01]$/),
    'from ok.test',
    expect.stringContaining('it asked for another host'),
    expect.stringContaining('it asked for another host'),
    expect.stringContaining('it resolves to 127.0.0.1, a loopback address'),
  ]);
  expect(site.seen.filter((line) => !/^(CONNECT )?(ok|a\.wild)\.test(:80|:443|\/.*)$/.test(line))).toEqual([]);
  expect(new Set(lookups)).toEqual(new Set(['ok.test', 'a.wild.test', 'inner.wild.test']));
  expect(stderr.match(/kept from other\.test\. To allow it, pass --allow host:other\.test/g)).toHaveLength(1);
});

test('a command waits for one answer, beyond its timeout, and a yes or a no holds as far as it was given', async () => {
  const both = 'http://a.test/ & curl -s http://a.test/; wait';
  const { w, asked, heddle } = await attended(
    [get(both, { timeoutSeconds: 3 }), get('http://a.test/'), get('http://c.test/'), get('b.test'), get('b.test')],
    [
      () => sleep(3200, true),
      () => ({ approved: true, remember: 'always' }),
      () => ({ approved: false, reason: 'Not that one' }),
    ],
  );
  await heddle.run('go');
  expect(asked.map(({ hosts }) => hosts)).toEqual([['a.test'], ['c.test'], ['b.test']]);
  expect(asked[0].summary).toContain('anything that it can read');
  const refused = expect.stringContaining('The user refused "connect to b.test": Not that one.');
  expect(w.results()).toEqual(['from a.testfrom a.test', 'from a.test', 'from c.test', refused, refused]);
  expect((await w.cli(['approvals'])).stdout).toMatch(/^[^\n]*\n?always +Connections to c\.test\n$/);
});

test("one answer covers a project's registries, and says which only its own files name", async () => {
  const files = { 'package.json': '{}', '.npmrc': '@acme:registry=https://npm.acme.test/\r\n', 'api/go.mod': '' };
  const { w, asked, heddle } = await attended(
    [get('http://registry.npmjs.org/'), get('http://proxy.golang.org/ http://npm.acme.test/'), get('http://pypi.org/')],
    [() => ({ approved: true, remember: 'session' })],
    { files },
  );
  await heddle.run('go');
  expect(asked[0].summary).toMatch(
    /npm: .*registry\.npmjs\.org.*Go: .*only by the project's own files.*npm\.acme\.test/s,
  );
  expect(w.results()[1]).toBe('from proxy.golang.orgfrom npm.acme.test');
  expect(asked.slice(1).map(({ hosts }) => hosts.slice(-1))).toEqual([['files.pythonhosted.org']]);
});

test('a rule for the network covers its command alone, and --no-network closes every host', async () => {
  const site = await upstream();
  const open = await stepping([get('http://a.test/'), sh('true; curl -s http://a.test/')], { env: site.env });
  await open.run('--allow', 'network: curl *');
  expect(open.results()).toEqual(['from a.test', expect.stringContaining('not an allowed host')]);
  const closed = await stepping([sh('echo "proxy=$HTTP_PROXY$https_proxy"')], { env: site.env });
  await closed.run('--allow', 'host:a.test', '--no-network');
  expect(closed.results()).toEqual(['proxy=']);
});

test('a check reaches allowed hosts, and asks about no other', async () => {
  const { site, asked, heddle } = await attended([sh('echo x > a.txt')], []);
  await heddle.run('go', { allow: ['host:a.test'], check: ['curl -s http://b.test/; curl -s http://a.test/'] });
  expect([asked, [...new Set(site.seen)]]).toEqual([[], ['a.test/']]);
});

test("a plain test run gets no proxy for the registries' sake, since that would get round its mocks", async () => {
  const files = { 'a.test.js': 'console.log("proxy:", Boolean(process.env.HTTP_PROXY))' };
  for (const [host, hasProxy] of [
    ['registries', false],
    ['a.test', true],
  ]) {
    const w = await stepping([sh('node --test a.test.js')], { files });
    await w.run('--allow', `host:${host}`);
    expect(w.results()[0]).toContain(`proxy: ${hasProxy}`);
  }
});

test('a command that was interrupted while it waited for a host is not run again', async () => {
  const stop = new AbortController();
  const { w, heddle } = await attended([sh('echo once >> log; curl -s http://a.test/')], [() => stop.abort()]);
  const { runId } = await heddle.run('go', { signal: stop.signal });
  await heddle.invoke('resume', { run: runId });
  expect([w.read('log'), w.results()[0]]).toEqual(['once\n', expect.stringContaining('outcome is unknown')]);
});

test.each(['host:*', 'host:*.com', 'host:localhost', 'host:https://a.test/'])('%s is not a rule', async (rule) => {
  const { stderr } = await (await stepping([])).cli(['run', 'go', '--allow', rule]);
  expect(stderr).toContain(`"${rule}" is not a rule. After "host:" comes a host`);
});
