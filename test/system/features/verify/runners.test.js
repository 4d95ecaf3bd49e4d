import { execFileSync } from 'node:child_process';
import { mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { environmentFault } from '../../../../src/features/verify/runners/environment-faults.ts';
import { putProgram } from '../../../support/machine.js';
import { project } from '../../../support/suite.js';
import { hasProgram, networkEnv, put, requires, requiresSandbox } from '../../../support/world.js';

const needs = (context, program) => requires(context, hasProgram(program), `install ${program}, as .ci/run does`);
const messageOf = (run, group) => run.broken.find((each) => each.group === group)?.message;

describe('JavaScript', () => {
  let installed;
  beforeAll(() => {
    installed = mkdtempSync(join(tmpdir(), 'heddle-runners-'));
    const packages = ['jest@30', 'mocha@12', 'vitest@5', 'ava@8', 'tape@5', 'bats@1', 'c8'];
    const env = { PATH: process.env.PATH, HOME: homedir(), ...networkEnv };
    execFileSync(
      'npm',
      ['install', '--prefix', installed, '--no-audit', '--ignore-scripts', '--prefer-offline', ...packages],
      { env },
    );
  }, 600_000);
  afterAll(() => rmSync(installed, { recursive: true, force: true }));

  async function withScript(script, files) {
    const p = await project(
      { ...files, 'package.json': JSON.stringify({ scripts: { test: script } }) },
      { HEDDLE_SANDBOX: 'none' },
    );
    symlinkSync(join(installed, 'node_modules'), join(p.workspace, 'node_modules'));
    return p;
  }

  const suites = (before) => ({
    'test/a.test.js': `describe('sum', () => { it('carries', () => { throw new Error('no carry'); }); it('adds', () => {}); it.skip('later', () => {}); });`,
    'test/b.test.js': `require('./absent');`,
    'test/c.test.js': `describe('db', () => { ${before}(() => { throw new Error('no db'); }); it('reads', () => {}); });`,
    'test/d.test.js': `it('alone', () => { if (/heddle-tests-/.test(process.env.NODE_OPTIONS + process.env.PATH)) throw new Error('seen'); });`,
  });

  test.for([
    ['mocha', 'c8 mocha --bail', 'before'],
    ['mocha', 'mocha --no-warnings -b', 'before'],
    ['jest', 'NODE_OPTIONS=--experimental-vm-modules jest --bail 1 -i', 'afterAll'],
    ['vitest', 'vitest --globals --bail 1 --no-file-parallelism', 'beforeAll'],
  ])('%s, started by "%s", reports every test and can be narrowed', async ([runner, script, hook]) => {
    const p = await withScript(`node -e 0 && ${script}`, suites(hook));
    const run = await p.suite('npm test');
    expect(run.statuses, run.output).toEqual({
      'test/a.test.js > sum > carries': 'failed',
      'test/a.test.js > sum > adds': 'passed',
      'test/a.test.js > sum > later': 'skipped',
      ...(hook === 'afterAll' && { 'test/c.test.js > db > reads': 'passed' }),
      'test/d.test.js > alone': 'passed',
    });
    expect(run.test('test/a.test.js > sum > carries')).toMatchObject({
      file: 'test/a.test.js',
      message: expect.stringContaining('no carry'),
    });
    expect([run.runners, run.groups]).toEqual([[runner], ['test/b.test.js', 'test/c.test.js']]);
    expect(messageOf(run, 'test/b.test.js')).toContain('absent');
    expect(run.output).toMatch(/\d (passing|passed)/);
    expect(run.exitCode).toBeGreaterThan(0);

    const narrowed = await p.suite('npm test', { only: ['test/d.test.js'] });
    expect([narrowed.exitCode, narrowed.statuses, narrowed.groups], narrowed.output).toEqual([
      0,
      { 'test/d.test.js > alone': 'passed' },
      [],
    ]);
  });

  test.for(['jest -u', 'vitest run --globals -u'])('"%s" writes no snapshot', async (script) => {
    const p = await withScript(script, { 'a.test.js': `it('a', () => expect(1).toMatchSnapshot());` });
    expect((await p.suite('npm test')).tests).toHaveLength(1);
    expect(p.has('__snapshots__')).toBe(false);
  });

  test.for(['mocha', 'jest'])('%s that exits in mid-run is broken', async (script) => {
    const p = await withScript(script, { 'test/a.test.js': `it('a', () => process.exit(0)); it('b', () => {});` });
    expect((await p.suite('npm test')).groups).toEqual(['test/a.test.js']);
  });

  test('AVA', async () => {
    const ava = (body) => `import test from 'ava'; ${body}`;
    const p = await withScript('ava --fail-fast', {
      'test/a.mjs': ava(
        `test.serial('bad', (t) => t.is(1, 2)); test.serial('good', (t) => t.pass()); test.todo('later');`,
      ),
      'test/b.mjs': ava(`import './absent.js';`),
      'test/c.mjs': ava(`test('snapshot', (t) => t.snapshot(1));`),
    });
    const run = await p.suite('npm test');
    const statuses = { 'test/a.mjs > bad': 'failed', 'test/a.mjs > good': 'passed', 'test/a.mjs > later': 'skipped' };
    expect([run.statuses, run.groups], run.output).toEqual([
      { ...statuses, 'test/c.mjs > snapshot': 'failed' },
      ['test/b.mjs'],
    ]);
    expect(readdirSync(join(p.workspace, 'test'))).toHaveLength(3);
    const narrowed = await p.suite('npm test -- --no-worker-threads', { only: ['test/a.mjs'] });
    expect([narrowed.statuses, narrowed.groups], narrowed.output).toEqual([statuses, []]);
  });

  test('tape and bats', async () => {
    const p = await withScript('tape a.js; node_modules/bats/bin/bats a.bats', {
      'a.js': `const test = require('tape');
        test('adds', (t) => { t.equal(1, 1); t.equal(2, 2); t.end(); });
        test('carries', (t) => { t.equal(1, 2); t.ok(1); t.end(); });`,
      'a.bats': '@test "fails" {\n  false\n}\n@test "runs" {\n  true\n}\n',
    });
    const run = await p.suite('npm test');
    expect([run.statuses, run.groups], run.output).toEqual([
      { adds: 'passed', carries: 'failed', fails: 'failed', runs: 'passed' },
      [],
    ]);
  });
});

describe('Go', () => {
  const goTest = (name, body) => `package ${name}\nimport "testing"\n${body}\n`;
  const env = () => ({
    HEDDLE_SANDBOX: 'none',
    GOCACHE: execFileSync('go', ['env', 'GOCACHE'], { encoding: 'utf8' }).trim(),
  });

  test('a package that does not compile or that panics hides no other', async (context) => {
    needs(context, 'go');
    const p = await project(
      {
        'go.mod': 'module calc\ngo 1.21\n',
        'a/a_test.go': goTest(
          'a',
          `func TestSum(t *testing.T) {
          t.Run("bad", func(t *testing.T) { t.Error("got \\"<1>\\" in a\\\\n") })
          t.Run("good", func(t *testing.T) { t.Log("unseen") })
        }\nfunc TestLater(t *testing.T) { t.Skip() }`,
        ),
        'b/b_test.go': goTest('b', 'func TestB(t *testing.T) { absent() }'),
        'c/c_test.go': goTest('c', 'func TestC(t *testing.T) { panic("boom") }\nfunc TestNever(t *testing.T) {}'),
        'd/d_test.go': goTest('d', 'func TestD(t *testing.T) {}'),
      },
      env(),
    );
    const run = await p.suite('go test -failfast ./...');
    expect(run.statuses, run.output).toEqual({
      'calc/a TestSum': 'failed',
      'calc/a TestSum/bad': 'failed',
      'calc/a TestSum/good': 'passed',
      'calc/a TestLater': 'skipped',
      'calc/c TestC': 'failed',
      'calc/d TestD': 'passed',
    });
    expect([run.exitCode, run.groups, run.test('calc/a TestSum/bad').file]).toEqual([
      1,
      ['calc/b', 'calc/c'],
      'a/a_test.go',
    ]);
    expect(messageOf(run, 'calc/b')).toContain('undefined: absent');
    expect(run.output).toContain('got "<1>" in a\\n');
    expect(run.output).not.toMatch(/"Action"|unseen/);

    const narrowed = await p.suite('go test ./...', { only: ['d/d_test.go'] });
    expect([narrowed.exitCode, narrowed.statuses]).toEqual([0, { 'calc/d TestD': 'passed' }]);
    expect(narrowed.output).toMatch(/^ok\s+calc\/d\s+[\d.]+s$/);
  });
});

const RUST = { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup') };
const crate = (name) => `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n`;

test('Cargo: unit, integration and doc tests of a workspace', async (context) => {
  needs(context, 'cargo');
  const p = await project(
    {
      'Cargo.toml': '[workspace]\nmembers = ["a", "b"]\nresolver = "2"',
      'a/Cargo.toml': crate('a'),
      'a/src/lib.rs': 'mod sum;\n/// ```\n/// a::one();\n/// ```\npub fn one() {}',
      'a/src/sum.rs': '#[test] fn bad() { assert_eq!(1, 2) }\n#[test] #[ignore] fn later() {}',
      'a/tests/api.rs': '#[test] #[should_panic] fn same() { panic!() }',
      'b/Cargo.toml': crate('b'),
      'b/src/lib.rs': '',
      'b/tests/api.rs': '#[test] fn same() {}',
      'b/tests/exits.rs': '#[test] fn exits() { std::process::exit(3) }',
    },
    RUST,
  );
  const statuses = {
    'a/src/lib.rs sum::bad': 'failed',
    'a/src/lib.rs sum::later': 'skipped',
    'a/tests/api.rs same': 'passed',
    'b/tests/api.rs same': 'passed',
    'a (doc) a/src/lib.rs - one': 'passed',
  };
  const run = await p.suite('cargo test -q');
  expect([run.exitCode, run.statuses, run.groups], run.output).toEqual([101, statuses, ['b/tests/exits.rs']]);
  expect(run.test('a/src/lib.rs sum::bad')).toMatchObject({
    file: 'a/src/sum.rs',
    message: expect.stringContaining('left: 1'),
  });
  const narrowed = await p.suite('cargo test', { only: ['b/tests/api.rs'] });
  expect([narrowed.exitCode, narrowed.tests.length]).toEqual([0, 2]);

  const outside = await p.suite('cargo test -p a', { only: ['b/tests/exits.rs'] });
  expect([outside.tests.length, outside.groups]).toEqual([4, []]);

  put(join(p.workspace, 'b/tests/exits.rs'), '#[test] fn new() { b::absent() }');
  const unbuilt = await p.suite('cargo test');
  expect([unbuilt.exitCode, unbuilt.statuses, unbuilt.groups], unbuilt.output).toEqual([
    101,
    statuses,
    ['b/tests/exits.rs'],
  ]);
  expect(messageOf(unbuilt, 'b/tests/exits.rs')).toContain('absent');
});

const pom = (more) =>
  `<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>${more}</project>`;

describe('Java', () => {
  const java = (name, body) => ({
    [`src/test/java/calc/${name}.java`]: `package calc; import org.junit.*; public class ${name} { ${body} }`,
  });
  const sources = {
    ...java(
      'SumTest',
      '@Test public void adds() {} @Test public void bad() { Assert.fail("no <carry>"); } @Ignore @Test public void later() {}',
    ),
    ...java(
      'DbTest',
      '@BeforeClass public static void open() { throw new Error("no db"); } @Test public void reads() {}',
    ),
    ...java('OtherTest', '@Test public void alone() {}'),
  };
  const dependency =
    '<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency>';
  const versions = '<maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>';

  test.for([
    [
      'mvn',
      'mvnw',
      '-B -q test',
      { 'pom.xml': pom(`<properties>${versions}</properties><dependencies>${dependency}</dependencies>`) },
    ],
    [
      'gradle',
      'gradlew',
      '--no-daemon test --fail-fast',
      {
        'build.gradle':
          "apply plugin: 'java'; repositories { mavenCentral() }; dependencies { testImplementation 'junit:junit:4.13.2' }",
      },
    ],
  ])(
    '%s reports every test, and none of an earlier run',
    { timeout: 600_000 },
    async ([program, wrapper, args, build], context) => {
      needs(context, program);
      const p = await project({ ...sources, ...build }, { HEDDLE_SANDBOX: 'none', ...networkEnv });
      const run = await p.suite(`${program} ${args}`, { seconds: 500 });
      expect(run.statuses, run.output).toEqual({
        'calc.SumTest.adds': 'passed',
        'calc.SumTest.bad': 'failed',
        'calc.SumTest.later': 'skipped',
        'calc.OtherTest.alone': 'passed',
      });
      expect([run.exitCode, run.groups]).toEqual([1, ['calc.DbTest']]);
      expect(run.test('calc.SumTest.bad')).toMatchObject({
        file: 'src/test/java/calc/SumTest.java',
        message: expect.stringContaining('no <carry>'),
      });

      putProgram(join(p.workspace, wrapper), `#!/bin/sh\nexec ${program} "$@"`);
      const narrowed = await p.suite(`if [ -x ${wrapper} ]; then ./${wrapper} ${args}; fi`, {
        only: ['src/test/java/calc/OtherTest.java'],
      });
      expect([narrowed.exitCode, narrowed.statuses, narrowed.groups], narrowed.output).toEqual([
        0,
        { 'calc.OtherTest.alone': 'passed' },
        [],
      ]);
    },
  );
});

test.for([
  ['cargo', 'cargo test', 'cargo fetch', { 'Cargo.toml': `${crate('a')}[dependencies]\nitoa = "1"`, 'src/lib.rs': '' }],
  ['npm', 'npm install && npm test', 'npm install', { 'package.json': '{"dependencies":{"left-pad":"1"}}' }],
  [
    'uv',
    'uv run pytest',
    'uv sync',
    { 'pyproject.toml': '[project]\nname = "a"\nversion = "1"\ndependencies = ["six"]' },
  ],
  ['mvn', 'mvn -B test', 'mvn test', { 'pom.xml': pom('') }],
  [
    'go',
    'go test ./...',
    'go mod download',
    {
      'go.mod': 'module a\ngo 1.21\nrequire rsc.io/quote v1.5.2\n',
      'go.sum': `rsc.io/quote v1.5.2 h1:${'A'.repeat(43)}=\nrsc.io/quote v1.5.2/go.mod h1:${'A'.repeat(43)}=\n`,
      'a_test.go': 'package a\nimport _ "rsc.io/quote"\n',
    },
  ],
])('%s with no network is the fault of the environment', async ([program, command, remedy, files], context) => {
  requiresSandbox(context);
  needs(context, program);
  const run = await (await project(files, RUST)).suite(command);
  expect(environmentFault(run), run.output).toMatchObject({ certain: true, remedy: expect.stringContaining(remedy) });
});
