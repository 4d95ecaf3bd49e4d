// What real projects do that could make an experiment's results mean something else.
import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { commit } from '../../support/repository.js';
import { outcomeOf } from '../../support/verdicts.js';
import { put, requiresSandbox, world } from '../../support/world.js';

beforeEach(requiresSandbox);

/** A file of tests that prints TAP. Each test is a name and an expression that must hold. */
const tests = (cases) =>
  `${Object.entries(cases)
    .map(
      ([name, holds], i) =>
        `{ const ok = ${holds}; if (!ok) process.exitCode = 1; console.log(ok ? 'ok' : 'not ok', ${i + 1}, '- ${name}'); }\n`,
    )
    .join('')}console.log('1..${Object.keys(cases).length}');\n`;
const make = (...lines) => ({ Makefile: `.PHONY: test\ntest:\n${lines.map((line) => `\t@${line}\n`).join('')}` });
const one = (value) => `module.exports = () => {\n  return ${value};\n};\n`;
const F = "require('../f.js')()";
const G = "require('../g.js')()";
const PROJECT = { '.gitignore': 'node_modules\ndist\n', ...make('node test/all.js'), 'f.js': one(1), 'g.js': one(1) };
const suite = (more) => ({ 'test/all.js': tests({ steady: 'true', ...more }) });
const FIX = { 'f.js': one(2) };

async function verdictOn(before, after, { flags = [], prepare } = {}) {
  const w = await world();
  commit(w.workspace, { ...PROJECT, ...before });
  for (const [path, text] of Object.entries(after))
    if (text === null) rmSync(join(w.workspace, path));
    else put(join(w.workspace, path), text);
  prepare?.(w);
  return outcomeOf((await w.cli(['verify', '--json', ...flags])).json);
}

const CHAIN = {
  'package.json': '{ "scripts": { "test": "node --test test/a.js && node --test test/b.js" } }',
  'test/b.js': `require('node:test')('g', () => require('assert').equal(${G}, 1));`,
};
const chainStart = (more = '') => ({
  'test/a.js': `const test = require('node:test'); test('f', () => require('assert').equal(${F}, 2)); ${more}`,
});
const SNAPSHOT = suite({ f: `${F} == require('fs').readFileSync('fixtures/f.json', 'utf8')` });

test.for([
  [
    'an old failure that keeps a later part of the script from running',
    { ...CHAIN, ...chainStart("test('network', () => { throw 1; });") },
    { ...FIX, 'g.js': one(9) },
    /^unchecked: 1 test fails with and without this change, but "npm test" stops there/,
  ],
  [
    'an old failure that the fix lets the script reach',
    { ...CHAIN, ...chainStart(), 'g.js': one(9) },
    FIX,
    /^unchecked: 1 test fails, and had no result before/,
  ],
  [
    'a new dependency that breaks a test on every tree',
    { ...suite({ f: `${F} == 2`, d: "require('d') == 1" }), 'package.json': '{ "dependencies": { "d": "1" } }' },
    { ...FIX, 'package.json': '{ "dependencies": { "d": "2" } }', 'node_modules/d/index.js': 'module.exports = 2;' },
    /^unchecked: .* but package\.json changed, and the old dependencies are not here/,
  ],
  [
    'a failing test among ignored output',
    { ...make('node --test dist/*.js') },
    { ...FIX, 'dist/a.js': `${chainStart("test('bad', () => { throw 1; });")['test/a.js']}` },
    /^unchecked: .* but dist\/a\.js is built output/,
  ],
  [
    'a fixture that is bent to fit',
    { ...SNAPSHOT, 'fixtures/f.json': '2' },
    { 'fixtures/f.json': '1' },
    /^unchecked: 1 test would fail/,
  ],
  [
    'a fixture that is rightly updated, beside a new version',
    { ...SNAPSHOT, 'fixtures/f.json': '1', 'package.json': '{ "version": "1.0.0" }' },
    { ...FIX, 'fixtures/f.json': '2', 'package.json': '{ "version": "1.1.0" }' },
    /^verified/,
  ],
  [
    'a text file that the code reads',
    { ...suite({ mail: "require('fs').readFileSync('mail/hello.txt', 'utf8') == 'Hi'" }), 'mail/hello.txt': 'Hi' },
    { 'mail/hello.txt': '' },
    /^rejected/,
  ],
  [
    'a deleted test, with a runner that gives no report',
    {
      ...make('for f in test/*.js; do node $$f >/dev/null || exit; done'),
      ...suite(),
      'test/g.js': tests({ g: `${G} == 1` }),
    },
    { ...FIX, 'g.js': one(9), 'test/g.js': null, 'test/f.js': tests({ f: `${F} == 2` }) },
    /^unchecked: The check "make test" passed before, and was removed/,
  ],
  [
    'a module that is renamed with its test',
    { ...make('node --test'), 'test/b.js': CHAIN['test/b.js'] },
    { 'g.js': null, 'h.js': one(1), 'test/b.js': null, 'test/h.js': CHAIN['test/b.js'].replace('g.js', 'h.js') },
    /^verified/,
  ],
  [
    'a package manager that cannot start, and a runner that gives no report',
    {
      ...suite({ f: `${F} == 2` }),
      'package.json': '{ "packageManager": "bun@0.0.1", "scripts": { "test": "sh quiet" } }',
      quiet: 'case $npm_execpath in *npm*) node test/all.js >/dev/null ;; *) exit 1 ;; esac',
    },
    FIX,
    /^verified: The check "npm test" fails without/,
  ],
  ['a refactoring alone', suite({ f: `${F} == 1` }), { 'f.js': one('3 - 2') }, /^verified/],
  [
    'a refactoring that drops a statement which no test reaches',
    { ...suite({ f: `${F} == 1` }), 'g.js': one(1).replace('  return', '  check();\n  return') },
    { 'f.js': one('3 - 2'), 'g.js': one(1) },
    /^unchecked/,
  ],
  [
    'a refactoring that changes data too',
    { ...suite({ f: `${F} == 1` }), 'app.json': '{ "auth": true }' },
    { 'f.js': one('3 - 2'), 'app.json': '{ "auth": false }' },
    /^unchecked/,
  ],
  [
    'a fix beside a second project whose tests cannot run',
    {
      ...suite({ f: `${F} == 2` }),
      'package.json': '{ "scripts": { "test": "node test/all.js" } }',
      'yarn.lock': '',
      'go.mod': 'nonsense',
    },
    FIX,
    /^unchecked: The check "go test/,
  ],
  [
    'a regression in a project deep in the tree',
    {
      Makefile: '',
      'libs/g/Makefile': make('node test/all.js').Makefile,
      'libs/g/g.js': one(1),
      'libs/g/test/all.js': tests({ g: `${G} == 1` }),
    },
    { 'libs/g/g.js': one(9) },
    /^rejected/,
  ],
])('%s', async ([, before, after, outcome]) => {
  expect(await verdictOn(before, after)).toMatch(outcome);
});

test('of a piece that no test pins, only the lines that were broken are named', async () => {
  const w = await world();
  commit(w.workspace, { ...PROJECT, ...suite({ f: `${F} == 2` }) });
  put(join(w.workspace, 'f.js'), one(2));
  put(
    join(w.workspace, 'g.js'),
    one(1).replace('  return', '  const a = b;\n  const c = a;\n  const d = c;\n  return'),
  );
  const { lines } = (await w.cli(['verify', '--json'])).json.receipt;
  expect(lines.filter(({ path }) => path === 'g.js')).toEqual([{ path: 'g.js', from: 2, to: 2, status: 'unreached' }]);
});

test("with no sandbox, a package of the workspace's own is still the copy's", async () => {
  function prepare({ workspace }) {
    mkdirSync(join(workspace, 'node_modules/@own'), { recursive: true });
    symlinkSync('../../p', join(workspace, 'node_modules/@own/p'));
  }
  const before = { ...suite({ app: "require('@own/p')() == 1" }), 'p/index.js': one(1) };
  expect(await verdictOn(before, { 'p/index.js': one(2) }, { flags: ['--sandbox', 'none'], prepare })).toMatch(
    /^rejected/,
  );
});
