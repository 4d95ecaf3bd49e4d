// Verdicts of `heddle run` that need a real toolchain, or a suite that takes its time.
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { lib, NEGATE, NEGATE_TEST } from '../../../support/projects.js';
import { proving } from '../../../support/proof.js';
import { calculator, configure, objectors, outcomeOf, write } from '../../../support/verdicts.js';
import { hasProgram, put, requires, requiresSandbox } from '../../../support/world.js';

beforeEach(requiresSandbox);

const noticesOf = ({ events }) => events.flatMap(({ type, message }) => (type === 'notice' ? message : []));

test.for([
  [[], 0],
  [['--check', 'go test ./...'], 5],
])(
  'a build that lacks the network is tried once, and gives the cause and the remedy %j',
  async ([flags, code], context) => {
    requires(context, hasProgram('go'), 'install go, as .ci/run does');
    const source = (sum) =>
      `package sums\n\nimport _ "example.com/absent"\n\nfunc Add(a, b int) int { return ${sum} }\n`;
    const digest = `h1:${btoa('0'.repeat(32))}`;
    const files = {
      'go.mod': 'module sums\n\ngo 1.21\n\nrequire example.com/absent v1.0.0\n',
      'go.sum': `example.com/absent v1.0.0 ${digest}\nexample.com/absent v1.0.0/go.mod ${digest}\n`,
      'sums.go': source('a - b'),
      'sums_test.go':
        'package sums\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n',
    };
    const w = await proving([write('sums.go', source('a + b'))], { files });
    // The proxy is on the sandbox's own loopback, where nothing listens.
    put(join(w.user, '.config/go/env'), 'GOPROXY=http://127.0.0.1:9\n');
    const ran = await w.run(...flags);
    expect(outcomeOf(ran.result)).toMatch(/^unchecked: .*cannot run here\. .*no network\. Run "go mod download"/);
    expect([ran.code, objectors(ran), noticesOf(ran).filter((text) => text.includes('go test')).length]).toEqual([
      code,
      [],
      1,
    ]);
  },
);

describe('a slow suite has its nearest tests run first', () => {
  async function fixing({ slowMs, seconds }) {
    const testOf = (name, body) => `require('node:test')('${name}', ${body});\n`;
    const files = {
      'src/add.js': 'module.exports = (a, b) => a - b;\n',
      'test/add.test.js': testOf('adds', "(t) => t.assert.equal(require('../src/add.js')(2, 3), 5)"),
      'test/slow.test.js': testOf('waits', `() => new Promise((done) => setTimeout(done, ${slowMs}))`),
    };
    const w = await proving([write('src/add.js', 'module.exports = (a, b) => a + b;\n')], { files });
    configure(w, `[verify]\ntest_seconds = ${seconds}\n`);
    const ran = await w.run();
    expect(noticesOf(ran).slice(0, 4)).toEqual([
      'Running "node --test" with the change',
      'Running "node --test" on the original files',
      'Running the nearest tests of "node --test" with the change',
      'Running the nearest tests of "node --test" without the change',
    ]);
    return { w, ran };
  }

  test('and is verified once the rest has passed', async () => {
    const { ran } = await fixing({ slowMs: 3100, seconds: 60 });
    expect(outcomeOf(ran.result)).toMatch(/^verified: 1 test fails without this change and passes with it; 1 other/);
  });

  test('and says what was left out, if the rest outlasts its time', async () => {
    const { w, ran } = await fixing({ slowMs: 600_000, seconds: 15 });
    expect([objectors(ran), outcomeOf(ran.result)]).toEqual([
      [],
      expect.stringMatching(/^unchecked: Time ran out .* 1 test had passed and 1 had proved the change/),
    ]);
    expect((await w.cli(['runs', 'show', 'last'])).stdout).toMatch(/Left out +the rest of check "node --test"/);
  });
});

test.for([
  ['that the change ends is proof', { negate: 'sleep 600' }, NEGATE, /^verified/],
  ['that the change begins is a regression', NEGATE, { negate: 'sleep 600' }, /^rejected/],
])('a hang %s', async ([, before, after, outcome]) => {
  const files = { 'lib.sh': lib(before), ...NEGATE_TEST };
  const w = await calculator([write('lib.sh', lib(after))], { files });
  configure(w, '[verify]\ntest_seconds = 100\nmutation_seconds = 0\n');
  expect(outcomeOf((await w.run()).result)).toMatch(outcome);
});

test('a new program that only builds is not verified', async (context) => {
  requires(context, hasProgram('go'), 'install go, as .ci/run does');
  const w = await proving([
    write('go.mod', 'module counter\n\ngo 1.21\n'),
    write('main.go', 'package main\n\nfunc main() { panic(1) }\n'),
  ]);
  const ran = await w.run();
  expect([objectors(ran), outcomeOf(ran.result)]).toEqual([
    ['evidence'],
    expect.stringMatching(/^unchecked: No tests were found/),
  ]);
});
