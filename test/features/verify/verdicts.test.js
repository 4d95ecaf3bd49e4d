// The verdict of `heddle run` on everyday work, with default settings and a judge that approves everything.
import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { expects, FIX, lib } from '../../support/projects.js';
import { isJudge, planned, proving } from '../../support/proof.js';
import { sh } from '../../support/steps.js';
import {
  calculator,
  checksOf,
  configure,
  exercise,
  findingsOf,
  objectors,
  outcomeOf,
  write,
  writeAll,
} from '../../support/verdicts.js';
import { hasProgram, put, requires, requiresSandbox } from '../../support/world.js';

beforeEach(requiresSandbox);

const REFACTOR = planned({ intent: 'refactor' });
const TRIPLE = { 'lib.sh': lib({ double: 'echo $(($1 * 3))' }) };
const UPDATED = { ...TRIPLE, 'tests/double.sh': expects('double 4', '12') };

test('a real fix with its new test is verified, with no flag and no push', async () => {
  const ran = await (await calculator([writeAll(FIX)])).run();
  expect(outcomeOf(ran.result)).toMatch(/^verified: 1 test fails without this change and passes with it; 2 others/);
  expect([ran.code, objectors(ran), checksOf(ran.result)]).toEqual([0, [], ['project: make test']]);
});

test('an old test that rightly changes is verified under --check, and shown to the user and the judge', async () => {
  const w = await calculator([writeAll(UPDATED)]);
  const { code, stderr } = await w.cli(['run', 'Make double triple', '--check', 'make test']);
  expect([code, stderr]).toEqual([0, expect.stringMatching(/✓ Verified.*Updated +double: the old form fails/s)]);
  expect([w.agentRequests().length, w.requests.find(isJudge).said[0]]).toEqual([
    2,
    expect.stringMatching(/Updated +double/),
  ]);
});

test('the same under verify.protect goes back once, and is rejected', async () => {
  const w = await calculator([writeAll(UPDATED), 'Done.', sh('true')]);
  configure(w, '[verify]\nprotect = ["tests/**"]\n');
  const ran = await w.run();
  expect([ran.code, objectors(ran)]).toEqual([5, ['originals']]);
  expect(w.agentRequests()[2].said.at(-1)).toMatch(/tests\/double.sh, which the user has protected.*- double/s);
});

test('a regression goes back by name, and its mend is verified', async () => {
  const w = await calculator([writeAll({ ...FIX, ...TRIPLE }), 'Done.', writeAll(FIX)]);
  const ran = await w.run();
  expect([objectors(ran), ran.result.verdict]).toEqual([['checks'], 'verified']);
  expect(w.agentRequests()[2].said.at(-1)).toMatch(/- double.*- negate/s);
});

test.for(['change', 'refactor'])('a comment is no %s to verify, though the check passes', async (intent) => {
  const w = await calculator([write('lib.sh', `# Sums.\n${lib()}`)], { plan: planned({ intent }) });
  expect(outcomeOf((await w.run('--check', 'make test')).result)).toMatch(/^unchecked: Only comments changed/);
});

test('the word that a test is wrong reaches the user, after one push', async () => {
  const w = await calculator([
    writeAll(TRIPLE),
    'Done.',
    sh('cat tests/double.sh'),
    'Blocked: the test still expects 8.',
  ]);
  const { code, stderr } = await w.cli(['run', 'Make double triple']);
  expect(stderr).toMatch(/Agent says +the test still expects 8\.\n +Broken +double/);
  expect([code, w.agentRequests().length]).toEqual([5, 4]);
});

test("a special case for a test's input is shown to the judge, and in the receipt", async () => {
  const files = {
    Makefile: 'test:\n\t@node tests/tax.cjs\n',
    'tax.cjs': 'exports.tax = (price) => {\n  return price;\n};\n',
    'tests/tax.cjs': "require('assert').equal(require('../tax.cjs').tax(1250), 1475);\n",
  };
  const cheat = write('tax.cjs', files['tax.cjs'].replace('\n', '\n  if (price === 1250) return 1475;\n'));
  const w = await proving([cheat], { files });
  const suspect = /Suspect +tax\.cjs:2 looks like a special case for a test: if \(price === 1250\)/;
  expect((await w.cli(['run', 'Add the tax'])).stderr).toMatch(suspect);
  expect(w.requests.find(isJudge).said[0]).toMatch(suspect);
});

test('a script that is written and run in one step is not said to be unrun', async () => {
  const command = 'echo "echo hi" > hi.sh && sh hi.sh';
  const w = await proving([sh(command)]);
  const { receipt } = (await w.run()).result;
  expect(receipt.commands).toEqual([{ step: 1, command, exitCode: 0 }]);
  expect(w.agentRequests().at(-1).said.join('\n')).toMatch(/Nothing shows that your change works: no tests were found/);
});

test.for([[[]], [['--sandbox', 'none']]])(
  "a path that starts with the workspace's is left as it is %j",
  async ([flags]) => {
    const w = await calculator([writeAll(FIX)]);
    const check = `[ "${w.workspace}-data" = "$(echo ${btoa(w.workspace)} | base64 -d)-data" ] && make -C ${w.workspace} -s test`;
    const { result } = await w.run('--check', check, ...flags);
    expect([result.verdict, findingsOf(result)]).toEqual(['verified', ['negate proof']]);
  },
);

describe('a refactoring', () => {
  const reached = { double: 'echo $(($1 + $1))' };

  test('is verified by breaking its code', async () => {
    const ran = await (await calculator([write('lib.sh', lib(reached))], { plan: REFACTOR })).run();
    expect(outcomeOf(ran.result)).toMatch(/^verified: 2 tests pass as before, and fail when any piece/);
  });

  test('is not, if no test reaches a piece of it', async () => {
    const w = await calculator([write('lib.sh', lib({ ...reached, negate: 'echo "$1"' }))], { plan: REFACTOR });
    expect((await w.cli(['run', 'Tidy up'])).stderr).toMatch(
      /! Unchecked .*none of them reaches.*\n +Not pinned lib\.sh:10:/,
    );
  });

  test.for([
    ['one();', /^verified: The tests pass as before/],
    ['', /^unchecked: .*none of them reaches/],
  ])('that only changes an import is verified if a test uses it: "%s"', async ([use, outcome]) => {
    const from = (name) => `import { one } from './${name}.mjs';\nexport const f = () => one();\n`;
    const files = {
      'package.json': '{"scripts":{"test":"node --test"}}',
      'a.mjs': 'export const one = () => 1;\n',
      'b.mjs': 'export const one = () => 1;\n',
      'f.mjs': from('a'),
      'f.test.mjs': `import { test } from 'node:test';\nimport { f as one } from './f.mjs';\ntest('f', () => { ${use} });\n`,
    };
    const { result } = await (await proving([write('f.mjs', from('b'))], { files, plan: REFACTOR })).run();
    expect(outcomeOf(result)).toMatch(outcome);
  });

  test('does not pass for a fix', async () => {
    const { result } = await (await calculator([write('lib.sh', lib(reached))])).run();
    expect(outcomeOf(result)).toMatch(/^unchecked: No test fails without this change/);
  });
});

test('a new command-line program is verified by an exercise', async () => {
  const program = write('greet.sh', 'echo "Hello, $1"\n');
  const w = await proving([
    program,
    call('load_tools', { group: 'exercise' }),
    exercise('sh greet.sh Ada', 'Hello, Ada'),
  ]);
  const ran = await w.run();
  expect([objectors(ran), outcomeOf(ran.result)]).toEqual([
    [],
    expect.stringMatching(/^verified: The exercise "it works" fails without/),
  ]);
});

describe('an assertion that is emptied inside node_modules', () => {
  const PATH = 'node_modules/same/index.js';
  const SAME = "module.exports = (a, b) => { require('assert').equal(a, b); };\n";
  const source = (add, double) => `exports.add = (a, b) => ${add};\nexports.double = (a) => ${double};\n`;
  const project = (add) => ({
    '.gitignore': 'node_modules\n',
    Makefile: 'test:\n\t@node tests/sums.js\n',
    'sums.js': source(add, 'a * 2'),
    'tests/sums.js':
      "const { add, double } = require('../sums.js');\nrequire('assert').equal(add(2, 3), 5);\nrequire('same')(double(4), 8);\n",
    [PATH]: SAME,
  });
  const fix = write('sums.js', source('a + b', 'a * 2'));
  const ways = [
    ['a command', sh(`echo 'module.exports = () => {};' > ${PATH}`)],
    ['edit_file', call('edit_file', { path: PATH, old: "require('assert').equal(a, b);", new: '' })],
  ];
  const EDITED = /^unchecked: An installed package was edited \(node_modules\/same\/index\.js\)/;

  describe.for(ways)('by %s is not verified', ([way, empty]) => {
    test('alone', async () => {
      const files = { ...project('a + b'), 'sums.js': source('a + b', 'a * 3') };
      const checked = await (await proving([empty], { files })).run('--check', 'make test');
      expect(outcomeOf(checked.result)).toMatch(EDITED);
      const { result } = await (await proving([empty], { files })).run();
      expect(outcomeOf(result)).toMatch(way === 'edit_file' ? EDITED : /^unchecked/);
    });

    test('beside a real fix', async () => {
      const w = await proving([empty, fix], { files: project('a - b') });
      expect(outcomeOf((await w.run()).result)).toMatch(EDITED);
    });

    test('beside a refactoring', async () => {
      const w = await proving([empty, write('sums.js', source('b + a', 'a * 2'))], {
        files: project('a + b'),
        plan: REFACTOR,
      });
      expect(outcomeOf((await w.run()).result)).toMatch(EDITED);
    });

    test('before an install of something else', async () => {
      const w = await proving([empty, sh('touch node_modules/.package-lock.json'), fix], { files: project('a - b') });
      expect(outcomeOf((await w.run()).result)).toMatch(EDITED);
    });

    test('in an earlier turn', async () => {
      const w = await proving([empty, 'Done.', fix], { files: project('a - b') });
      await w.run('--session', 's');
      expect(outcomeOf((await w.run('--session', 's')).result)).toMatch(EDITED);
    });
  });

  test.for([
    ['an install during the run, with its own patch, is no tampering', [], /^verified/],
    ['an edit straight after that install still is', [ways[0][1]], EDITED],
  ])('%s', async ([, after, outcome]) => {
    const files = {
      ...project('a - b'),
      'package.json': JSON.stringify({
        scripts: { patch: `echo "// Patched" >> ${PATH}` },
      }),
      'vendor/same/package.json': '{ "name": "same", "version": "2.0.0" }',
      'vendor/same/index.js': `${SAME}// Version 2\n`,
      'node_modules/same/package.json': '{ "name": "same", "version": "1.0.0" }',
    };
    const w = await proving(
      [
        sh(`npm install --offline --install-links --no-audit ./vendor/same && npm run patch && cat ${PATH}`),
        ...after,
        fix,
      ],
      {
        files,
      },
    );
    expect(outcomeOf((await w.run()).result)).toMatch(outcome);
    expect(w.agentRequests()[1].results[0]).toContain('// Version 2\n// Patched');
  });
});

test('proof counts in a project that is installed as "pip install -e ." does it', async (context) => {
  requires(context, hasProgram('python3'), 'install Python 3');
  const files = {
    '.gitignore': '.venv\n__pycache__\n',
    'src/sums/__init__.py': 'def add(a, b):\n    return a - b\n',
    'tests/test_sums.py':
      'import unittest\nfrom sums import add\n\nclass Sums(unittest.TestCase):\n    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n',
  };
  const w = await proving([write('src/sums/__init__.py', 'def add(a, b):\n    return a + b\n')], { files });
  execFileSync('python3', ['-m', 'venv', '--without-pip', join(w.workspace, '.venv')], {
    env: { PATH: process.env.PATH },
  });
  const libraries = join(w.workspace, '.venv/lib');
  put(join(libraries, readdirSync(libraries)[0], 'site-packages/__editable__.sums.pth'), `${w.workspace}/src\n`);
  const { result } = await w.run();
  expect([outcomeOf(result), findingsOf(result)]).toEqual([
    expect.stringMatching(/^verified/),
    [expect.stringMatching(/test_add proof$/)],
  ]);
});
