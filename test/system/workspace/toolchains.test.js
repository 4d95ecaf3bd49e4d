// Each test fills a home folder's caches with the real tool, from a registry on the host's loopback that wants a
// password. The sandbox can reach neither the registry nor the password.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { strToU8, zipSync } from 'fflate';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { machine } from '../../support/machine.js';
import { listen } from '../../support/model-server.js';
import { hasProgram, put, requires, requiresSandbox, tempFolder } from '../../support/world.js';

beforeEach(requiresSandbox);

const SECRET = 'SECRET-of-ada';
const NO_NETWORK = /\[.* is not an allowed host.*--allow host:/;
const SLOW = { timeout: 1_200_000 };

function needs(context, ...programs) {
  for (const program of programs) requires(context, hasProgram(program), `install ${program}, as .ci/run does`);
}

const zip = (files) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(files).map(([path, text]) => [path, strToU8(text)]))));

function tarball(top, files) {
  const folder = tempFolder();
  for (const [path, text] of Object.entries(files)) put(join(folder, top, path), text);
  return execFileSync('tar', ['-cz', '-C', folder, top]);
}

/** Serves the files that `filesAt` gives for its address. */
async function registry(filesAt, { open = false } = {}) {
  const { url, close } = await listen((request, response) => {
    const { authorization = '' } = request.headers;
    const isKnown = authorization.includes(SECRET) || authorization === `Basic ${btoa(`ada:${SECRET}`)}`;
    if (!open && !isKnown) return response.writeHead(401, { 'www-authenticate': 'Basic realm="x"' }).end();
    const body = files[request.url];
    const type = request.url.endsWith('/') ? 'text/html' : 'application/octet-stream';
    response.writeHead(body === undefined ? 404 : 200, { 'content-type': type }).end(body);
  });
  const files = filesAt(url);
  onTestFinished(close);
  return { url, signedIn: url.replace('//', `//ada:${SECRET}@`) };
}

/** Runs each command inside, and checks that the home folder is as it was, and that no password could be seen. */
async function inside(m, ...commands) {
  const stamps = () => m.host(`find ~ -printf '%p %s %T@\\n' | sort`);
  const before = await stamps();
  const seen = [];
  for (const command of commands) seen.push(await m.inside(command));
  const search = `grep -rsl 'SECRET-of-ad[a]' ~ /run/host /var/cache/heddle /proc/self/environ; echo searched`;
  expect(await m.inside(search)).toBe('searched\n');
  expect(await stamps()).toEqual(before);
  return seen;
}

const pythonIndex = () =>
  registry(() => ({
    '/simple/greet/': '<a href="/greet-1.0-py3-none-any.whl">greet-1.0-py3-none-any.whl</a>',
    '/greet-1.0-py3-none-any.whl': zip({
      'greet.py': 'def main(): print("hello")',
      'greet-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n',
      'greet-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
      'greet-1.0.dist-info/entry_points.txt': '[console_scripts]\ngreet = greet:main\n',
      'greet-1.0.dist-info/RECORD': 'greet.py,,\n',
    }),
  }));

/** A copy of the system's Python stands where uv keeps those that it downloads. */
function putManagedPython(user) {
  const script =
    'import os, platform; print(platform.python_version(), platform.machine(), os.path.dirname(os.__file__))';
  const [version, processor, library] = execFileSync('/usr/bin/python3', ['-c', script]).toString().trim().split(' ');
  const prefix = join(user, `.local/share/uv/python/cpython-${version}-linux-${processor}-gnu`);
  for (const part of ['bin', 'lib']) mkdirSync(join(prefix, part), { recursive: true });
  copyFileSync('/usr/bin/python3', join(prefix, 'bin', basename(library)));
  symlinkSync(library, join(prefix, 'lib', basename(library)));
  return prefix;
}

async function npmProject(env) {
  const manifest = { name: 'greet', version: '1.0.0' };
  const archive = tarball('package', { 'package.json': JSON.stringify(manifest), 'index.js': 'console.log("hello")' });
  const { url } = await registry((url) => {
    const dist = {
      tarball: `${url}/greet/-/greet-1.0.0.tgz`,
      integrity: `sha512-${hash('sha512', archive, 'base64')}`,
    };
    const versions = { '1.0.0': { ...manifest, dist } };
    const time = { '1.0.0': '2020-01-01T00:00:00.000Z' };
    return {
      '/greet': JSON.stringify({ name: 'greet', 'dist-tags': { latest: '1.0.0' }, versions, time }),
      '/greet/-/greet-1.0.0.tgz': archive,
    };
  });
  return machine({
    env,
    home: {
      '.npmrc': `registry=${url}/\n${url.slice(5)}/:_authToken=${SECRET}\nsave-exact=true\ncafile=~/certs/ca.pem\naudit=false`,
      'certs/ca.pem': readFileSync('/etc/ssl/certs/ca-certificates.crt'),
    },
    files: { 'package.json': '{ "name": "app", "version": "1.0.0", "scripts": { "test": "node -r greet -e 0" } }' },
  });
}

describe.each([
  ['overlays', []],
  ['no overlays', ['--overlay-src']],
])('with a bubblewrap that has %s', (_, missing) => {
  const using = (m) => missing.length > 0 && m.withoutOptions(...missing);

  test('uv keeps a .venv whose Python it manages, and can make it again from its cache', SLOW, async (context) => {
    needs(context, 'uv');
    const { signedIn } = await pythonIndex();
    const m = await machine({
      home: {
        '.config/uv/uv.toml': `python-preference = "only-managed"\n[[index]]\nurl = "${signedIn}/simple"\ndefault = true`,
      },
      files: {
        'pyproject.toml': '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["greet"]',
      },
    });
    using(m);
    const prefix = putManagedPython(m.user);
    await m.host('uv sync; touch .venv/mine');
    const [kept, remade, lacking] = await inside(
      m,
      'uv run greet; ls .venv/mine; python -c "import greet, sys; print(sys.base_prefix)"; echo >> .venv/lib/*/site-packages/greet.py',
      'rm -r .venv; uv run -q greet',
      'uv add absent',
    );
    expect([kept, remade]).toEqual([`hello\n.venv/mine\n${prefix}\n`, 'hello\n']);
    expect(lacking).toMatch(NO_NETWORK);
  });

  test("npm installs from the user's cache, with their settings", SLOW, async (context) => {
    needs(context, 'npm');
    const m = await npmProject();
    using(m);
    await m.host('npm install greet; rm -r node_modules');
    const [tested, settings, lacking] = await inside(
      m,
      'npm ci -s && npm test -s && npm pack -s',
      'npm config get save-exact; npm config get fetch-retries; test -s "$(npm config get cafile)" && echo readable',
      'npm install absent --registry https://registry.invalid | tail',
    );
    expect([tested, settings]).toEqual(['hello\napp-1.0.0.tgz\n', 'true\n0\nreadable\n']);
    expect(lacking).toMatch(NO_NETWORK);
  });

  test("pnpm keeps its node_modules, and installs from the user's store", SLOW, async (context) => {
    needs(context, 'pnpm');
    const m = await npmProject();
    using(m);
    mkdirSync(join(m.user, '.local/share/pnpm'), { recursive: true });
    m.env.PATH += `:${m.user}/.local/share/pnpm`;
    await m.host('pnpm add greet; touch node_modules/mine');
    const [kept, remade, lacking] = await inside(
      m,
      'pnpm install && pnpm test && ls node_modules/mine && echo >> node_modules/greet/index.js',
      'rm -r node_modules; pnpm install --offline && pnpm test && ls -A',
      'pnpm add absent --registry https://registry.invalid',
    );
    expect(kept).toMatch(/^hello\nnode_modules\/mine$/m);
    expect(remade).toMatch(/^hello\nnode_modules\npackage\.json\npnpm-lock\.yaml\n$/m);
    expect(lacking).toMatch(NO_NETWORK);
  });
});

test('a venv, and a tool from pipx, work with the settings of pip', SLOW, async (context) => {
  needs(context, 'pipx');
  const { url, signedIn } = await pythonIndex();
  const m = await machine({ home: { '.config/pip/pip.conf': `[global]\nindex-url = ${signedIn}/simple` } });
  await m.host(`pipx install greet --index-url ${signedIn}/simple; python3 -m venv venv; venv/bin/pip install greet`);
  const [ran, lacking] = await inside(
    m,
    '~/.local/bin/greet; python -c "import greet; greet.main()"; pip config get global.index-url',
    'pip install absent',
  );
  expect(ran).toBe(`hello\nhello\n${url}/simple\n`);
  expect(lacking).toMatch(NO_NETWORK);
  expect(lacking).not.toContain('Retrying');
});

test("Go builds from the user's modules, and need not compile them again", SLOW, async (context) => {
  needs(context, 'go');
  const module = 'module example.com/greet\n';
  const source = 'package greet\nimport _ "embed"\n//go:embed word\nvar Word string';
  const at = 'example.com/greet@v1.0.0';
  // Go sends no password over plain HTTP, so that is in the address of a second proxy.
  const { url } = await registry(
    () => ({
      '/example.com/greet/@v/v1.0.0.info': '{"Version":"v1.0.0"}',
      '/example.com/greet/@v/v1.0.0.mod': `${module}go 1.21\n`,
      '/example.com/greet/@v/v1.0.0.zip': zip({
        [`${at}/go.mod`]: module,
        [`${at}/a.go`]: source,
        [`${at}/word`]: 'hello',
      }),
    }),
    { open: true },
  );
  const m = await machine({
    files: {
      'go.mod': 'module app\ngo 1.21\nrequire example.com/greet v1.0.0',
      'main.go': 'package main\nimport "example.com/greet"\nfunc main() { println(greet.Word) }',
    },
  });
  const proxies = `${url},https://ada:${SECRET}@proxy.invalid`;
  await m.host(`go env -w GOPROXY=${proxies} GOSUMDB=off GOFLAGS=-modcacherw; go telemetry off; go mod tidy; go build`);
  const [ran, lacking] = await inside(
    m,
    'go build -v -o /tmp/app . && /tmp/app && go mod verify && go env GOPROXY',
    'go get example.com/absent@v1.0.0',
  );
  expect(ran).toBe(`hello\nall modules verified\n${url},https://proxy.invalid\n`);
  expect(lacking).toMatch(NO_NETWORK);
});

test("Cargo builds from the user's registry, and what the host has built stays fresh", SLOW, async (context) => {
  needs(context, 'cargo', 'rustup');
  const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
  const crate = tarball('greet-1.0.0', { 'Cargo.toml': manifest('greet'), 'src/lib.rs': 'pub const N: u8 = 1;' });
  const entry = { name: 'greet', vers: '1.0.0', deps: [], features: {}, cksum: hash('sha256', crate) };
  const { url } = await registry((url) => ({
    '/config.json': JSON.stringify({ dl: `${url}/{crate}.crate`, 'auth-required': true }),
    '/gr/ee/greet': JSON.stringify(entry),
    '/greet.crate': crate,
  }));
  const m = await machine({
    env: { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup') },
    home: {
      '.cargo/config.toml': `[registries.corp]\nindex = "sparse+${url}/"\ncredential-provider = "cargo:token"`,
      '.cargo/credentials.toml': `[registries.corp]\ntoken = "${SECRET}"`,
    },
    files: {
      'Cargo.toml': `${manifest('app')}[dependencies]\ngreet = { version = "1", registry = "corp" }`,
      'src/lib.rs': '#[test] fn one() { assert_eq!(greet::N, 1) }',
    },
  });
  await m.host('cargo test --lib');
  const [fresh, rebuilt, lacking] = await inside(
    m,
    'cargo test --lib',
    'rm -r target Cargo.lock; cargo test --lib',
    `printf '\\nabsent = "1"' >> Cargo.toml; cargo test`,
  );
  expect(fresh).toMatch(/^ +Finished.*1 passed/s);
  expect(rebuilt).toMatch(/Compiling greet.*1 passed/s);
  expect(lacking).toMatch(NO_NETWORK);
});

const pom = (name, more = '') =>
  `<project><modelVersion>4.0.0</modelVersion><groupId>corp</groupId><artifactId>${name}</artifactId><version>1</version>${more}</project>`;

test("Maven builds from the user's repository, wherever their settings put it", SLOW, async (context) => {
  needs(context, 'mvn');
  const { url } = await registry(() => ({ '/corp/base/1/base-1.pom': pom('base', '<packaging>pom</packaging>') }));
  const parent = '<parent><groupId>corp</groupId><artifactId>base</artifactId><version>1</version></parent>';
  const m = await machine({
    home: {
      '.m2/settings.xml': `<settings><localRepository>\${user.home}/jars</localRepository>
        <mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf><url>${url}</url></mirror></mirrors>
        <servers><server><id>corp</id><username>ada</username><password>${SECRET}</password></server></servers></settings>`,
      'jars/corp/app/maven-metadata-local.xml': '<metadata/>',
      'jars/corp/app/1/app-1.pom': pom('app'),
    },
    files: { 'pom.xml': pom('app', parent) },
  });
  await m.host('MAVEN_OPTS=-Duser.home=$HOME mvn -B validate');
  const [built, lacking] = await inside(
    m,
    // What "mvn install" does, without the plug-in.
    'mvn -B validate && cp pom.xml ~/.m2/repository/corp/app/1/app-1.pom && echo installed',
    'mvn -B compile',
  );
  expect(built).toMatch(/BUILD SUCCESS.*installed/s);
  expect(lacking).toMatch(NO_NETWORK);
});

test("Gradle builds from the user's cache, with their properties and init scripts", SLOW, async (context) => {
  needs(context, 'gradle');
  const { url } = await registry(() => ({
    '/corp/greet/1/greet-1.pom': pom('greet'),
    '/corp/greet/1/greet-1.jar': zip({ word: 'hello' }),
  }));
  const m = await machine({
    home: {
      '.gradle/gradle.properties': `corpUser=ada\ncorpPassword=${SECRET}\ncorpUrl=${url}`,
      '.gradle/init.d/corp.gradle': `// Pass every project the company's repository.
        allprojects { repositories { maven {
        url = corpUrl; allowInsecureProtocol = true; credentials { username = corpUser; password = corpPassword } } } }`,
    },
    files: {
      'settings.gradle': '',
      'build.gradle': `configurations { greet; absent }
        dependencies { greet 'corp:greet:1'; absent 'corp:absent:1' }
        tasks.register('greet') { doLast { println zipTree(configurations.greet.singleFile).singleFile.text } }
        tasks.register('absent') { doLast { println configurations.absent.files } }`,
    },
  });
  await m.host('GRADLE_USER_HOME=~/.gradle gradle --no-daemon greet');
  const [seen] = await inside(m, 'gradle -q greet absent');
  expect(seen).toMatch(/^hello$/m);
  expect(seen).toMatch(NO_NETWORK);
});
