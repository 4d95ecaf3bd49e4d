// Real package tools in the sandbox, against registries that the test serves.
import { execFileSync } from 'node:child_process';
import dns from 'node:dns';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { strToU8, zipSync } from 'fflate';
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { upstream, useOnly } from '../../support/hosts.js';
import { sh, stepping } from '../../support/steps.js';
import { hasProgram, put, requires, requiresSandbox, tempFolder } from '../../support/world.js';

beforeEach((context) => {
  requiresSandbox(context);
  const resolver = vi.spyOn(dns.promises, 'lookup').mockRejectedValue(new Error('not found'));
  onTestFinished(() => resolver.mockRestore());
});

/** Longer than pip waits by default. */
const THINKING_MS = 16_000;

function packages() {
  const folder = tempFolder();
  const manifest = { name: 'greet', version: '1.0.0' };
  put(join(folder, 'package/package.json'), JSON.stringify(manifest));
  put(join(folder, 'package/index.js'), 'console.log("hello from npm")');
  const versions = { '1.0.0': { ...manifest, dist: { tarball: 'http://npm.corp.test/greet.tgz' } } };
  const wheel = {
    'greet.py': 'print("hello from pip")',
    'greet-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n',
    'greet-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'greet-1.0.dist-info/RECORD': 'greet.py,,\n',
  };
  return {
    '/greet': JSON.stringify({ name: 'greet', 'dist-tags': { latest: '1.0.0' }, versions }),
    '/greet.tgz': execFileSync('tar', ['-cz', '-C', folder, 'package']),
    '/simple/greet/': '<a href="/greet-1.0-py3-none-any.whl">greet-1.0-py3-none-any.whl</a>',
    '/greet-1.0-py3-none-any.whl': zipSync(
      Object.fromEntries(Object.entries(wheel).map(([path, text]) => [path, strToU8(text)])),
    ),
  };
}

test("pip from the user's localhost and npm through their proxy install after one slow answer", async (context) => {
  for (const program of ['npm', 'pip']) requires(context, hasProgram(program), `install ${program}`);
  const served = packages();
  const site = await upstream(({ pathname }, response) =>
    response.writeHead(served[pathname] ? 200 : 404, { 'content-type': 'text/html' }).end(served[pathname]),
  );
  const w = await stepping(
    [
      sh('pip install -q --target /tmp/lib greet 2>/dev/null; PYTHONPATH=/tmp/lib python3 -c "import greet"'),
      sh('npm install -s greet && node -r greet -e 0'),
    ],
    { files: { 'package.json': '{}', 'requirements.txt': '' }, verify: false },
  );
  put(join(w.user, '.npmrc'), 'registry=http://npm.corp.test/');
  put(join(w.user, '.config/pip/pip.conf'), `[global]\nindex-url = http://localhost:${site.port}/simple`);
  useOnly({ ...w.env, ...site.env });
  const asked = [];
  const approve = ({ hosts }) => asked.push(hosts) && sleep(THINKING_MS, { approved: true, remember: 'session' });
  await (await w.open({ approve })).run('go');
  expect(w.results()).toEqual(['hello from pip', 'hello from npm']);
  expect(asked).toEqual([expect.arrayContaining([`localhost:${site.port}`, 'npm.corp.test', 'pypi.org'])]);
});

const RUSTUP = process.env.RUSTUP_HOME ?? join(homedir(), '.rustup');
const POM =
  '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>';
const GRADLE = `repositories { mavenCentral() }; configurations { c }; dependencies { c 'corp:absent:1' }`;
const CARGO = '[package]\nname = "a"\nversion = "1.0.0"\n[lib]\npath = "a.rs"\n[dependencies]\nabsent = "1"';

test.for([
  ['npm', 'npm view absent', 'registry.npmjs.org'],
  ['pnpm', 'pnpm add absent', 'registry.npmjs.org', { 'package.json': '{}' }],
  ['pip', 'pip download absent', 'pypi.org'],
  ['uv', 'uv pip install --target /tmp/lib absent', 'pypi.org'],
  ['cargo', 'cargo fetch', 'index.crates.io', { 'Cargo.toml': CARGO, 'a.rs': '' }],
  ['go', 'go get code.test/absent@v1.0.0', 'proxy.golang.org', { 'go.mod': 'module a\n' }],
  ['git', 'git ls-remote https://code.test/a', 'code.test'],
  ['node', `node -e 'fetch("https://code.test/")'`, 'code.test'],
  ['mvn', 'mvn -q compile', 'repo.maven.apache.org', { 'pom.xml': POM }],
  ['gradle', 'gradle -q dependencies', 'repo.maven.apache.org', { 'build.gradle': GRADLE, 'settings.gradle': '' }],
])(
  '%s goes to the proxy, where a refusal stops it',
  { timeout: 150_000 },
  async ([program, command, host, files], context) => {
    requires(context, hasProgram(program), `install ${program}`);
    const site = await upstream();
    const w = await stepping([sh(command, { timeoutSeconds: 100 })], { files, verify: false });
    useOnly({ ...w.env, ...site.env, RUSTUP_HOME: RUSTUP });
    const asked = [];
    await (await w.open({ approve: ({ hosts }) => asked.push(hosts[0]) < 0 })).run('go');
    expect([asked, site.seen], w.results()[0]).toEqual([[host], []]);
    expect(w.results()[0]).toContain(`The user refused "connect to ${host}"`);
  },
);
