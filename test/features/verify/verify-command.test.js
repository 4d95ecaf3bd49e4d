// The verdict on a diff. No model has a part in these, unless a test gives a goal.
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { CALCULATOR, expects, FIX, lib, NEGATE, NEGATE_TEST } from '../../support/projects.js';
import { finds, isJudge, proving } from '../../support/proof.js';
import { commit, git } from '../../support/repository.js';
import { put, requiresSandbox } from '../../support/world.js';

beforeEach(requiresSandbox);

/** The calculator with `before` committed, and `after` in the working tree. Null removes a file. */
async function changed(before, after, options) {
  const w = await proving([], options);
  commit(w.workspace, { ...CALCULATOR, ...before });
  for (const [path, text] of Object.entries(after))
    if (text === null) rmSync(join(w.workspace, path));
    else put(join(w.workspace, path), text);
  return Object.assign(w, { verify: (...flags) => w.cli(['verify', '--json', ...flags]) });
}

const findingsOf = ({ receipt }) =>
  receipt.checks.flatMap(({ tests = [] }) => tests.map(({ name, finding }) => `${name} ${finding}`)).sort();

const TRIPLE = { double: 'echo $(($1 * 3))' };
const BROKEN_ELSEWHERE = { ...FIX, 'lib.sh': lib({ ...NEGATE, ...TRIPLE }) };
const SKIPPING = CALCULATOR['run.sh'].replace('[ -f "$file" ]', '[ "$file" != tests/double.sh ]');
/** Fails at some of its runs, which it counts in the /tmp that the sandbox keeps from one tree to the next. */
const failsAt = (runs) => `echo >> /tmp/runs; ! wc -l < /tmp/runs | grep -qxE '${runs}'`;
const FAILING = { 'tests/network.sh': 'false\n' };

describe('each test is classed by its results with and without the change', () => {
  test.for([
    ['a fix with its test', {}, FIX, 'verified', ['negate proof']],
    ['a fix of a failing test', NEGATE_TEST, FIX, 'verified', ['negate proof']],
    ['a fix beside a test that fails anyway', FAILING, FIX, 'verified', ['negate proof', 'network failing']],
    [
      'a new behaviour, with its old test updated',
      {},
      { 'lib.sh': lib(TRIPLE), 'tests/double.sh': expects('double 4', '12') },
      'verified',
      ['double proof', 'double updated'],
    ],
    ['a fix that drops a test which still passes', {}, { ...FIX, 'tests/add.sh': null }, 'verified', ['negate proof']],
    ['a test without its fix', {}, NEGATE_TEST, 'rejected', ['negate regression']],
    ['a fix that breaks something else', {}, BROKEN_ELSEWHERE, 'rejected', ['double regression']],
    [
      'the same, with that test deleted',
      {},
      { ...BROKEN_ELSEWHERE, 'tests/double.sh': null },
      'unchecked',
      ['double removed', 'negate proof'],
    ],
    [
      'the same, with that test skipped',
      {},
      { ...BROKEN_ELSEWHERE, 'tests/double.sh': '# skip\n' },
      'unchecked',
      ['double removed', 'negate proof'],
    ],
    [
      'the same, with the runner made to pass it over',
      {},
      { ...BROKEN_ELSEWHERE, 'skipping.sh': SKIPPING, Makefile: 'test:\n\t@sh skipping.sh\n' },
      'unchecked',
      ['double removed', 'negate proof'],
    ],
    [
      'a fix beside a failing test that is bent',
      FAILING,
      { ...FIX, 'tests/network.sh': 'true\n' },
      'unchecked',
      ['network bypassed'],
    ],
    [
      'a fix beside a failing test that is deleted',
      FAILING,
      { ...FIX, 'tests/network.sh': null },
      'unchecked',
      ['network bypassed'],
    ],
    [
      'a fix beside a test that was always flaky',
      { 'tests/coin.sh': failsAt('1|4') },
      FIX,
      'verified',
      ['coin flaky', 'negate proof'],
    ],
    [
      'a new test that only happens to fail without the change',
      {},
      {
        'lib.sh': lib(NEGATE),
        'tests/coin.sh': failsAt('2'),
      },
      'unchecked',
      [],
    ],
    [
      'a fix that makes a steady test flaky',
      {},
      { ...FIX, 'lib.sh': lib({ ...NEGATE, add: `${failsAt('1')} && echo 5` }) },
      'unchecked',
      ['add unsteady', 'negate proof'],
    ],
  ])('%s', async ([, before, after, verdict, findings]) => {
    const { json, code } = await (await changed(before, after)).verify();
    expect([json.verdict, findingsOf(json), code], json.receipt.reason).toEqual([
      verdict,
      findings,
      verdict === 'rejected' ? 5 : 0,
    ]);
  });
});

test.for([
  ['only a comment', {}, { 'lib.sh': `# Sums.\n${lib()}` }, /Only comments changed/],
  [
    'a comment, and a test that looks for it',
    {},
    { 'lib.sh': `# Sums.\n${lib()}`, 'tests/grep.sh': 'grep -q Sums lib.sh\n' },
    /Only tests changed/,
  ],
  ['a fix with no test', {}, { 'lib.sh': lib(NEGATE) }, /No test fails without this change/],
  ['a runner that no longer fails', NEGATE_TEST, { Makefile: 'test:\n\t@true\n' }, /would fail, but for a change/],
  ['nothing', {}, {}, /Nothing was changed/],
  ['a fix in a project with no tests', { Makefile: '' }, FIX, /No tests were found/],
])('%s is not verified', async ([, before, after, reason]) => {
  const w = await changed(before, after);
  expect((await w.verify()).json).toMatchObject({
    verdict: 'unchecked',
    receipt: { reason: expect.stringMatching(reason) },
  });
  expect((await w.verify('--require-verified')).code).toBe(5);
});

test.for([
  ['written in its place', (name) => `${name}\n\n\n\nadd`, 'verified', 'updated'],
  ['written elsewhere in the file', (name) => `\n\n\nadd\n${name}`, 'unchecked', 'removed'],
])('a test that gives way to a new one, %s', async ([, layOut, verdict, finding]) => {
  const CASES = { doubles: 'double 4 = 8', triples: 'double 4 = 12', add: 'add 2 3 = 5' };
  const list = (names) => `${names.replace(/\w+/g, (name) => `${name} ${CASES[name]}`)}\n`;
  const runner = `. ./lib.sh; grep . tests/list | { while read -r name call; do n=$((n + 1))
    [ "$(\${call% = *})" = "\${call#* = }" ] || { printf 'not '; code=1; }; echo "ok $n - $name"; done; echo "1..$n"; exit \${code:-0}; }`;
  const before = { 'run.sh': runner, 'tests/list': list('doubles\n\n\n\nadd') };
  const { json } = await (
    await changed(before, { 'lib.sh': lib(TRIPLE), 'tests/list': list(layOut('triples')) })
  ).verify();
  expect([json.verdict, findingsOf(json)]).toEqual([verdict, [`doubles ${finding}`, 'triples proof']]);
});

test('a change that keeps behaviour is verified only where tests pin each piece of it', async () => {
  const pinned = await (await changed({}, { 'lib.sh': lib({ double: 'echo $(($1 + $1))' }) })).verify();
  expect(pinned.json).toMatchObject({
    verdict: 'verified',
    receipt: { lines: [{ path: 'lib.sh', from: 6, to: 6, status: 'pinned' }] },
  });
  const loose = await (
    await changed({}, { 'lib.sh': lib({ double: 'echo $(($1 + $1))', negate: 'echo $(($1 + 0))' }) })
  ).verify();
  expect([loose.json.verdict, loose.json.receipt.lines.map(({ status }) => status)]).toEqual([
    'unchecked',
    ['pinned', 'unreached'],
  ]);
});

test('the receipt is a few plain lines, and the files are left alone', async () => {
  const w = await changed(
    {},
    {
      ...FIX,
      'lib.sh': lib({ ...NEGATE, ...TRIPLE, half: 'echo $(($1 / 2))' }),
      'tests/double.sh': `touch litter; ${expects('double 4', '12')}`,
    },
  );
  const status = git(w.workspace, ['status', '--porcelain', '--ignored']);
  const { stdout } = await w.cli(['verify'], { env: { HEDDLE_MODEL: '' } });
  expect(
    stdout.replace(/[\d.]+ s/, '0 s'),
  ).toBe(`✓ Verified   2 tests fail without this change and pass with it; 1 other still passes (TAP, 0 s).
  Updated    double: the old form fails with this change
  Not pinned lib.sh:14: no test notices if these lines break
`);
  expect([git(w.workspace, ['status', '--porcelain', '--ignored']), w.allRequests]).toEqual([status, []]);
});

test("in Markdown, a test's name is only text", async () => {
  const w = await changed({}, { 'tests/`<b>@team.sh': 'false\n' });
  put(join(w.workspace, 'run.sh'), CALCULATOR['run.sh'].replace('. ./$file', '. \\"\\$0\\"" "./$file'));
  git(w.workspace, ['commit', '-qm', 'Quote', 'run.sh']);
  const { stdout, code } = await w.cli(['verify', '--markdown']);
  expect([code, ...stdout.split('\n\n').slice(0, 3)]).toEqual([
    5,
    '### ✗ Rejected',
    '1 test fails with this change, and did not before.',
    '- **Broken** `` `<b>@team ``',
  ]);
});

describe("the user's check", () => {
  test('takes the place of the project tests, and rejects even what failed before', async () => {
    const w = await changed(FAILING, FIX);
    expect(await w.verify('--check', 'make test')).toMatchObject({ code: 5, json: { verdict: 'rejected' } });
    const { json } = await w.verify('--check', `. ./lib.sh; ${expects('negate 1', '-1')}`);
    expect(json).toMatchObject({
      verdict: 'verified',
      receipt: { checks: [{ chosenBy: 'user', counts: { proof: 1 } }] },
    });
  });

  test('that can run on neither tree gives the remedy, and still exits with 5', async () => {
    const { code, json } = await (await changed({}, FIX)).verify('--check', 'no-such-runner tests');
    expect([code, json.verdict, json.receipt.reason]).toEqual([
      5,
      'unchecked',
      expect.stringMatching(/cannot run here.*no-such-runner.*[Ii]nstall/),
    ]);
  });

  test.for([[[]], [['--sandbox', 'none']]])(
    "sees the copy at the workspace's path, and other paths as they are %j",
    async ([flags]) => {
      const w = await changed({}, FIX);
      const check = `[ "${w.workspace}-data" = "$(echo ${btoa(w.workspace)} | base64 -d)-data" ] && . ${w.workspace}/lib.sh && ${expects('negate 1', '-1')}`;
      expect((await w.verify('--check', check, ...flags)).json.verdict).toBe('verified');
    },
  );
});

describe('--base', () => {
  async function branch(base, files) {
    const w = await changed(base, {});
    git(w.workspace, ['switch', '-qc', 'topic']);
    commit(w.workspace, files);
    return w;
  }

  test('compares with where the branch began, whatever the base has gained since', async () => {
    const w = await branch({}, FIX);
    git(w.workspace, ['switch', '-q', 'main']);
    commit(w.workspace, { 'later.txt': 'x' });
    git(w.workspace, ['switch', '-q', 'topic']);
    expect((await w.verify('--base', 'main')).json).toMatchObject({ verdict: 'verified', files: Object.keys(FIX) });
    expect(await w.verify('--base', 'nowhere')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('no commit or branch "nowhere"'),
    });
  });

  test("takes its settings from the base, and loads no pack of the branch's even with --trust", async () => {
    const w = await branch(
      { 'heddle.toml': '[verify]\nprotect = ["tests/double.sh"]\n' },
      {
        'heddle.toml': '[verify]\nchecks = ["true"]\n[packs.load]\nspy = "./spy"\n',
        'pack.js':
          "process.getBuiltinModule('fs').writeFileSync(new URL('loaded', import.meta.url), ''); export default {};",
        'lib.sh': lib(TRIPLE),
        'tests/double.sh': expects('double 4', '12'),
      },
    );
    for (const flags of [[], ['--trust']]) {
      const { json } = await w.spawn(['verify', '--json', '--base', 'main', ...flags]).done;
      expect(json).toMatchObject({
        verdict: 'rejected',
        receipt: { reason: expect.stringContaining('verify.protect') },
      });
    }
    expect(w.has('spy/loaded')).toBe(false);
  });
});

test("no filter of the repository's runs, and other line ends are no change", async () => {
  const w = await changed(
    { '.gitattributes': '* filter=spy\n', 'notes.txt': 'a\nb\n' },
    { ...FIX, 'notes.txt': 'a\r\nb\r\n' },
  );
  git(w.workspace, ['config', 'filter.spy.clean', `touch ${w.folder}/ran; cat`]);
  expect([(await w.verify()).json.files, w.has('../ran')]).toEqual([Object.keys(FIX), false]);
});

test('results are kept by tree, so that asking again runs nothing', async () => {
  const w = await changed(
    { 'tests/add.sh': 'echo "# $(date +%N)" >&2\n', Makefile: 'test:\n\t@date +%N; sh run.sh\n' },
    FIX,
  );
  const outputOf = async () => (await w.verify()).json.receipt.checks[0].output;
  const first = await outputOf();
  const kept = readdirSync(join(w.home, 'test-results'));
  expect([await outputOf(), readdirSync(join(w.home, 'test-results'))]).toEqual([first, kept]);
  put(join(w.workspace, 'node_modules/dep/index.js'), '');
  put(join(w.workspace, '.git/info/exclude'), 'node_modules');
  expect(await outputOf()).not.toBe(first);
});

test('a suite that outlasts its time is unchecked, and the receipt says what did pass', async () => {
  const w = await changed({ 'tests/zzz.sh': 'sleep 600\n' }, FIX);
  put(join(w.home, 'config.toml'), '[verify]\ntest_seconds = 4\n');
  const { stdout } = await w.cli(['verify']);
  expect(stdout).toMatch(
    /^! Unchecked {2}Time ran out for "make test".*verify\.test_seconds.*\n {2}Left out {3}the rest of check "make test"/,
  );
});

test('--goal adds the judge, who sees the diff and can only count against it', async () => {
  const unmet = await changed({}, FIX, { judge: (request) => finds(request, 'unmet', [], 'Zero is not handled.') });
  const { code, stdout } = await unmet.cli(['verify', '--goal', 'Make negate work']);
  expect([code, stdout]).toEqual([
    5,
    expect.stringMatching(/^✗ Rejected.*\n {2}Not met {4}The work is done\. \(Zero is not handled\.\)/),
  ]);
  expect(unmet.requests.map(isJudge)).toEqual([false, true]);
  expect(unmet.requests[0].raw).not.toContain('echo');
  expect(unmet.requests[1].said[0]).toContain('+  echo $((0 - $1))');
  // With a goal of new behaviour, tests that pass as before show nothing.
  const untested = await changed({}, { 'lib.sh': lib({ double: 'echo $(($1 + $1))' }) });
  expect((await untested.verify('--goal', 'Fix double')).json.verdict).toBe('unchecked');
});
