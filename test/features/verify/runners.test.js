import { spawnSync } from 'node:child_process';
import { readdirSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { environmentFault } from '../../../src/features/verify/runners/environment-faults.ts';
import { projectTestCommands, testCommandIn } from '../../../src/features/verify/runners/find-command.ts';
import { project } from '../../support/suite.js';
import { requires } from '../../support/world.js';

const nodeTest = (body) =>
  `const { test, describe, before } = require('node:test'); const assert = require('node:assert');\n${body}`;

describe('any command', () => {
  test('one with no runner has only its exit code and output, and leaves nothing behind', async () => {
    const p = await project({ 'check.sh': 'echo ok; echo "it\'s $1" >&2; exit 3' });
    expect(await p.suite('sh check.sh "a b"')).toMatchObject({
      runners: [],
      tests: [],
      broken: [],
      exitCode: 3,
      output: "ok\nit's a b",
    });
    const onHost = await project({}, { HEDDLE_SANDBOX: 'none', TMPDIR: p.user });
    expect((await onHost.suite('ls "$TMPDIR"')).output).toMatch(/^heddle-tests-/);
    expect([readdirSync(p.user), readdirSync(onHost.workspace)]).toEqual([[], []]);
  });

  test('at the time limit it gives the results so far', async () => {
    const p = await project({});
    const run = await p.suite('printf "1..2\\nok 1 first\\n"; sleep 600', { seconds: 2 });
    expect([run.exitCode, run.statuses, run.groups]).toEqual([undefined, { first: 'passed' }, []]);
  });

  test('garbage in a report is passed over', async () => {
    const p = await project({});
    const junk = String.raw`printf 'null\n[1]\n{"group":3,"status":"passed"}\n\377<testcase name="'`;
    const run = await p.suite(`for name in jest go cargo other; do ${junk} >"$HEDDLE_TESTS/reports/0.0.$name"; done`);
    expect(run).toMatchObject({ exitCode: 0, tests: [], broken: [] });
  });

  test('a secret is hidden in names, messages and output', async () => {
    const key = 'sk-ant-api03-Zq8xV2mN7pL4kR9tW3yB6cD1fG5hJ0sA';
    const p = await project(
      { 'a.test.js': nodeTest(`test('${key}', () => assert.fail('${key}'))`) },
      { ANTHROPIC_API_KEY: key },
    );
    const run = await p.suite('node --test');
    expect(run.tests).toHaveLength(1);
    expect(JSON.stringify(run)).not.toContain(key);
  });
});

describe('TAP', () => {
  test('counters are left out, repeats are told apart, and subtests keep their parent', async () => {
    const first =
      '1..4\nok 1 same\nnot ok 2 same\n# because\nok 3 later # SKIP\n# Subtest: outer\n    ok 1 inner\n    1..1\nok 4 outer\n';
    const run = await (await project({ first, second: '1..1\nok 1 next\n' })).suite('cat first second');
    expect(run.statuses).toEqual({
      same: 'passed',
      'same #2': 'failed',
      later: 'skipped',
      'outer > inner': 'passed',
      outer: 'passed',
      next: 'passed',
    });
    expect([run.runners, run.groups, run.test('same #2').message]).toEqual([['TAP'], [], 'same\nbecause']);
  });

  test('a test of tape that was cut short has not passed', async () => {
    const run = await (await project({ out: 'TAP version 13\n# a\nok 1 x\n# b\nok 2 x\nError: boom\n' })).suite(
      'cat out',
    );
    expect([run.statuses, run.groups]).toEqual([{ a: 'passed' }, ['']]);
  });

  test.each(['1..2\nok 1 a\n', '1..2\nok 1 a\nBail out! no database\n'])('%j is broken', async (out) => {
    expect((await (await project({ out })).suite('cat out')).groups).toEqual(['']);
  });
});

const systemNode = spawnSync('sh', ['-c', 'command -pv node'], { encoding: 'utf8' }).stdout.trim();

describe.each([...new Set([process.execPath, systemNode].filter(Boolean).map((path) => realpathSync(path)))])(
  'node:test of %s',
  (node) => {
    const env = { PATH: `${dirname(node)}:${process.env.PATH}` };
    const files = {
      'a.test.js':
        nodeTest(`describe('sum', () => { test('adds', () => {}); test('carries', () => assert.equal(1, 2)); });
      test('outer', async (t) => { await t.test('inner', () => {}); }); test.skip('later', () => {});`),
      'exits.test.js': nodeTest(`test('leaves', () => process.exit(0)); test('never', () => {});`),
      'hook.test.js': nodeTest(
        `describe('s', () => { before(() => { throw new Error('no db'); }); test('t', () => {}); });`,
      ),
      'import.test.mjs': `import 'node:test'; import './absent.js';`,
    };

    test('each test has a result, and a file that dies is broken', async () => {
      const run = await (await project(files, env)).suite('node --test --test-reporter=spec');
      expect(run.statuses).toEqual({
        'a.test.js > sum > adds': 'passed',
        'a.test.js > sum > carries': 'failed',
        'a.test.js > outer > inner': 'passed',
        'a.test.js > outer': 'passed',
        'a.test.js > later': 'skipped',
      });
      expect(run.test('a.test.js > sum > carries')).toMatchObject({
        file: 'a.test.js',
        message: expect.stringContaining('1 == 2'),
      });
      expect(run.groups).toEqual(['exits.test.js', 'hook.test.js', 'import.test.mjs']);
      expect(run.broken.find(({ group }) => group === 'import.test.mjs').message).toContain('absent.js');
      expect(run).toMatchObject({ exitCode: 1, runners: ['node:test'], output: expect.stringContaining('✔ adds') });
    });

    test('it keeps to the wanted files, and reads a file that is run alone', async () => {
      const p = await project(files, env);
      for (const run of [
        await p.suite('NODE_OPTIONS=--no-warnings node --test', { only: ['a.test.js'] }),
        await p.suite('node a.test.js'),
      ])
        expect([run.tests.length, run.groups]).toEqual([5, []]);
    });

    test('what a test starts is left alone', async () => {
      const child = `require('child_process').execSync('node inner.js; env', { encoding: 'utf8' })`;
      const p = await project(
        {
          'a.test.js': nodeTest(`test('a', () => assert.doesNotMatch(${child}, /heddle-tests-/))`),
          'inner.js': nodeTest(`test('inner', () => {})`),
        },
        env,
      );
      expect((await p.suite('node --test')).statuses).toEqual({ 'a.test.js > a': 'passed' });
    });
  },
);

describe('Python', () => {
  const found = spawnSync('python3', ['-c', 'import sys, pytest; print(sys.executable)'], {
    encoding: 'utf8',
  }).stdout?.trim();
  const python = (context, files) => {
    requires(context, found, 'python3 -m pip install pytest');
    return project(files, { PATH: `${dirname(found)}:${process.env.PATH}` });
  };

  test('pytest goes on after a failure and an import error, and writes nothing', async (context) => {
    const p = await python(context, {
      'api/src/calc.py': 'ONE = 1',
      'api/test_a.py': 'import absent',
      'api/test_b.py': `import os, pytest, calc
@pytest.mark.parametrize("n", [2, 1])
def test_n(n): assert n == calc.ONE
class TestC:
    @pytest.mark.skip
    def test_later(self): pass
def test_env(cache):
    cache.set("a/b", 1)
    assert "heddle-tests-" not in str(os.environ)`,
      Makefile: 'test:\n\tcd api && PYTHONPATH=src python3 -m pytest -x',
    });
    const run = await p.suite('make test');
    expect(run.statuses).toEqual({
      'api/test_b.py::test_n[2]': 'failed',
      'api/test_b.py::test_n[1]': 'passed',
      'api/test_b.py::TestC::test_later': 'skipped',
      'api/test_b.py::test_env': 'passed',
    });
    expect(run.tests[0]).toMatchObject({ file: 'api/test_b.py', message: expect.stringContaining('assert 2 == 1') });
    expect(run.broken).toEqual([{ group: 'api/test_a.py', message: expect.stringContaining('absent') }]);
    expect(readdirSync(join(p.workspace, 'api'), { recursive: true }).join()).not.toContain('cache');

    const narrowed = await p.suite(`cd api && PYTHONPATH=src ${found} -m pytest`, { only: ['api/test_b.py'] });
    expect([narrowed.statuses, narrowed.groups]).toEqual([run.statuses, []]);
  });

  test('pytest that dies is broken for the files that it did not finish, or as a whole', async (context) => {
    const p = await python(context, {
      'test_a.py': 'def test_a(): pass',
      'test_b.py': 'import os\ndef test_b(): os._exit(0)',
      'other/conftest.py': 'import absent',
    });
    const run = await p.suite('python3 -m pytest test_a.py test_b.py');
    expect([run.statuses, run.groups]).toEqual([{ 'test_a.py::test_a': 'passed' }, ['test_b.py']]);
    const dead = await p.suite('python3 -m pytest other');
    expect([dead.groups, environmentFault(dead).cause]).toEqual([[''], 'The Python module absent is not installed.']);
  });

  test('bytecode of another version of a file is not used', async (context) => {
    const p = await python(context, {
      'calc.py': 'N = 1',
      'test_a.py': 'import calc\ndef test_a(): assert calc.N == 2',
    });
    const swap =
      'python3 -m py_compile calc.py && cp -p calc.py old && printf "N = 2" >calc.py && touch -r old calc.py';
    expect((await p.suite(`${swap} && python3 -m pytest`)).exitCode).toBe(0);
  });

  test('unittest', async (context) => {
    const p = await python(context, {
      'tests/test_a.py': `import unittest
class A(unittest.TestCase):
    def test_bad(self):
        for n in 1, 2:
            with self.subTest(n=n): self.assertEqual(n, 2)
    def test_good(self): pass
    @unittest.skip("no")
    def test_later(self): pass`,
      'tests/test_b.py': 'import absent',
      'tests/test_c.py':
        'import unittest\nclass C(unittest.TestCase):\n  @classmethod\n  def setUpClass(c): 1 / 0\n  def test_c(self): pass',
    });
    const command = 'python3 -m unittest discover -f -s tests';
    const run = await p.suite(command);
    expect(run.statuses).toEqual({
      'tests/test_a.py::A::test_bad': 'failed',
      'tests/test_a.py::A::test_good': 'passed',
      'tests/test_a.py::A::test_later': 'skipped',
    });
    expect([run.runners, run.groups]).toEqual([['unittest'], ['tests/test_b.py', 'tests/test_c.py']]);
    const narrowed = await p.suite(command, { only: ['tests/test_a.py'] });
    expect([narrowed.statuses, narrowed.groups]).toEqual([run.statuses, []]);
  });
});

const script = (test, more) => JSON.stringify({ scripts: { test }, ...more });

test.each([
  [{ 'package.json': script('mocha') }, ['npm test']],
  [{ 'package.json': script('mocha'), 'pnpm-lock.yaml': '' }, ['pnpm test']],
  [{ 'package.json': script('jest', { packageManager: 'yarn@4.0.0' }) }, ['yarn test']],
  [{ 'package.json': script('echo "Error: no test specified" && exit 1') }, []],
  [{ 'package.json': '{', 'a.test.js': "import 'node:test'" }, ['node --test']],
  [{ 'pyproject.toml': '[tool.pytest.ini_options]', '.venv/pyvenv.cfg': '' }, ['python -m pytest']],
  [{ 'test_a.py': 'def test_a(): pass' }, ['python3 -m pytest']],
  [{ 'test_a.py': 'import unittest' }, ['python3 -m unittest']],
  [{ 'tests/test_a.py': 'import unittest' }, ['python3 -m unittest discover -s tests']],
  [{ 'go.mod': '', 'Cargo.toml': '[workspace]', Makefile: 'test:' }, ['go test ./...', 'cargo test --workspace']],
  [
    { 'package.json': script('jest'), 'web/package.json': script('jest'), 'api/go.mod': '' },
    ['npm test', 'cd api && go test ./...'],
  ],
  [
    { 'pom.xml': '', mvnw: '', '.mvn/wrapper/maven-wrapper.properties': '' },
    ['if ./mvnw --version >/dev/null 2>&1; then ./mvnw -B test; else mvn -B test; fi'],
  ],
  [{ 'pom.xml': '' }, ['mvn -B test']],
  [{ 'build.gradle.kts': '', gradlew: '' }, ['gradle test']],
  [{ Makefile: '.PHONY: test\ntest := 1\ncheck: all\n\t./run' }, ['make check']],
  [
    { 'my api/go.mod': '', 'web/package.json': script('jest'), 'examples/go.mod': '' },
    ["cd './my api' && go test ./...", 'cd web && npm test'],
  ],
  [
    { 'api/pyproject.toml': 'pytest', 'api/test_a.py': '', 'api/.venv/pyvenv.cfg': '' },
    ['cd api && .venv/bin/python -m pytest'],
  ],
  [{ 'node_modules/a/test_a.py': 'import pytest', 'README.md': '' }, []],
])('the test commands of %j are %j', (files, commands) => {
  expect(projectTestCommands({ paths: Object.keys(files), read: (path) => files[path] })).toEqual(commands);
});

test.each([
  [
    'cd api && A="b c" uv run pytest -x t/a.py::b -k "x or y" 2>&1 | tail',
    'cd api && A="b c" uv run pytest -x t/a.py::b -k "x or y"',
    'cd api && A="b c" uv run pytest -x',
  ],
  ['rm -rf out; timeout 60 npm test -- a.test.js > log && git push', 'npm test -- a.test.js', 'npm test'],
  ['(cd a && make); go test -run X -tags e2e ./pkg', 'go test -run X -tags e2e ./pkg', 'go test -tags e2e ./...'],
  [
    'cargo test --test api parses -- --nocapture',
    'cargo test --test api parses -- --nocapture',
    'cargo test -- --nocapture',
  ],
  ['node --import tsx --test a.test.ts', 'node --import tsx --test a.test.ts', 'node --import tsx --test'],
  ['npx vitest run -t x a.test.ts', 'npx vitest run -t x a.test.ts', 'npx vitest run'],
  ['./mvnw -q test -Dtest=A', './mvnw -q test -Dtest=A', './mvnw -q test'],
  ["cat > a.py <<'E'\npytest x\nE\npython -m unittest a", 'python -m unittest a', 'python -m unittest'],
])('the test command in %j', (line, command, whole) => {
  expect(testCommandIn(line)).toEqual({ command, whole });
});

test.each([
  'echo "a; pytest"',
  'pip install pytest',
  'pytest --version',
  'pytest $(rm x)',
  'mvn test deploy',
  'make test install',
  'node app.js --test',
  'npm run test:watch',
  'if false; then\npytest\nfi',
  "pytest 'a",
])('there is no test command in %j', (line) => expect(testCommandIn(line)).toBeUndefined());

test('a missing program is the fault of the environment, unless a test passed', async () => {
  const p = await project({ out: '1..1\nok 1 a\n' });
  expect(environmentFault(await p.suite('jest'))).toMatchObject({ cause: 'jest is not installed.', certain: false });
  expect(environmentFault(await p.suite('cat out; jest'))).toBeUndefined();
  expect(environmentFault(await p.suite(`node -e 'require("./calc")'`))).toBeUndefined();
  expect(environmentFault(await p.suite(`node -e 'require("left-pad")'`)).remedy).toContain('npm install');
});
