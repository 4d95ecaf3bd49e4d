import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { beforeEach, describe, expect, test } from 'vitest';
import { parseCommand } from '../../../src/features/config/consent-rules.ts';
import { call } from '../../support/model-server.js';
import { initRepository, isRunning, sh, stepping, uniqueSleep } from '../../support/steps.js';
import { hasProgram, requires, requiresSandbox } from '../../support/world.js';

beforeEach(requiresSandbox);

describe.each(['auto', 'none'])('with --sandbox %s', (mode) => {
  const run = async (steps, options) => {
    const w = await stepping(steps, options);
    await w.run('--sandbox', mode);
    return w.results();
  };

  test('a child left in the background does not hold the call up, and ends with the run', async () => {
    const sleep = uniqueSleep();
    let during;
    const look = () => {
      during = isRunning(sleep);
    };
    expect(await run([sh(`${sleep} & echo hi`), look])).toEqual(['hi']);
    expect([during, isRunning(sleep)]).toEqual([true, false]);
  });

  test('at the time limit the partial output comes back, and nothing is left running', async () => {
    const sleep = uniqueSleep();
    let after;
    const look = () => {
      after = isRunning(sleep);
    };
    const [result] = await run([sh(`echo partial; (trap '' TERM; ${sleep}) & wait`, { timeoutSeconds: 1 }), look]);
    expect([result, after]).toEqual([expect.stringMatching(/stopped after 1 s.*timeoutSeconds.*\npartial$/), false]);
  });

  test('output and errors keep their order, /dev/stderr works, and the exit code is shown', async () => {
    expect(await run([sh('echo a; echo b > /dev/stderr; printf "\\033[31mc\\033[0m\\n"; exit 3'), sh('true')])).toEqual(
      ['a\nb\nc\n[Exit code 3.]', '[Exit code 0.]'],
    );
  });

  test("Heddle's key is not in a command's environment", async () => {
    expect(await run([sh('printenv HEDDLE_API_KEY | wc -c')], { env: { HEDDLE_API_KEY: 'the-key' } })).toEqual(['0']);
  });
});

test('no pager, editor or prompt waits', async () => {
  const w = await stepping([
    sh(
      'git log --format=%s; cat; read -r x; git clone -q . /tmp/c && cd /tmp/c && touch f && git add f && git -c user.name=a -c user.email=a@example.com commit',
    ),
  ]);
  initRepository(w.workspace);
  await w.run();
  expect(w.results()[0]).toMatch(/^First\n.*empty commit message.*Exit code 1/s);
});

test('a huge output shows both ends, and the rest can be paged through whole', async () => {
  const more = (_, { results }) => call('job', { id: 1, offset: Number(/offset (\d+)/.exec(results.at(-1))[1]) });
  const w = await stepping([
    sh('seq 1 1000000'),
    more,
    more,
    sh(`node -e 'process.stdout.write("é".repeat(2.5e6) + "END")'`),
    call('job', { id: 2, offset: 3_000_000 }),
  ]);
  await w.run();
  const [ends, first, second, line, middle] = w.results();
  expect(ends).toMatch(/^1\n2\n.*bytes left out.*job with id 1.*\n999999\n1000000$/s);
  const joined = [ends.split('\n[…')[0], ...[first, second].map((page) => page.replace(/\n\[Job.*$/, ''))]
    .join('')
    .split('\n')
    .slice(0, -1);
  expect(joined.length).toBeGreaterThan(5000);
  expect(joined).toEqual(joined.map((_, index) => String(index + 1)));
  expect(line).toMatch(/^é+\n\[….*\né+END$/);
  expect(middle).toMatch(/^é+\n\[Job 2 ended with exit code 0\. Continue/);
  expect(Math.max(...w.results().map(({ length }) => length))).toBeLessThan(17_000);
});

test("a background job's new output can be read, and the job stopped", async () => {
  const sleep = uniqueSleep();
  const steps = [
    sh(`until test -e /tmp/go; do sleep 0.02; done; echo later; touch /tmp/said; ${sleep}`, { background: true }),
    sh('touch /tmp/go; until test -e /tmp/said; do sleep 0.02; done'),
    call('job', { id: 1, waitSeconds: 0.2 }),
    call('job', { id: 1, stop: true }),
    call('job', { id: 9 }),
  ];
  const w = await stepping(steps);
  await w.run();
  expect(w.results().slice(2)).toEqual([
    'later\n[Job 1 is running.]',
    expect.stringContaining('[Job 1 ended with exit code 143.]'),
    expect.stringContaining('The jobs are: 1, 2'),
  ]);
});

test('python keeps its interpreter through errors and a time-out, in the same sandbox, and says when it is new', async (context) => {
  requires(context, hasProgram('python3'), 'apt-get install python3');
  const py = (code, more) => call('python', { code, ...more });
  const steps = [
    call('load_tools', { group: 'python' }),
    sh('echo shared > /tmp/note'),
    py('import os\nx = 20\nos.system("cat /tmp/note")\nx + 1'),
    py('1 / 0'),
    py('while True: pass', { timeoutSeconds: 0.3 }),
    py('print("é" * 2, x); input()'),
    call('ask_user', { question: 'Pause?' }),
    py('"x" in globals()'),
  ];
  const w = await stepping(steps);
  await w.run();
  await w.resume('--answer', 'yes');
  expect([0, 1, 8].map((index) => w.requests[index].tools.includes('python'))).toEqual([false, true, true]);
  expect(w.results().slice(2)).toEqual([
    'shared\n21',
    expect.stringContaining('ZeroDivisionError'),
    expect.stringMatching(/stopped after 0.3 s\. .*KeyboardInterrupt/s),
    expect.stringMatching(/éé 20\n.*EOFError/s),
    'yes',
    '[A new interpreter was started, so earlier variables are gone.]\nFalse',
  ]);
});

describe('consent', () => {
  const outside = (command) => sh(command, { unsandboxed: true });
  const ran = (w) => w.results().map((result) => !result.includes('was refused') && !result.includes('user refused'));

  test('unsandboxed is destroy: refused unattended, and on the host when allowed', async () => {
    const w = await stepping([(w) => outside(`touch ${w.folder}/a`), (w) => outside(`touch ${w.folder}/b`)]);
    await w.run('--allow', `touch ${w.folder}/b`);
    expect(w.results()[0]).toMatch(/consent \(destroy\).*--allow/);
    expect(['a', 'b'].map((name) => existsSync(join(w.folder, name)))).toEqual([false, true]);
  });

  test('each part of a line is judged, and what cannot be parsed is asked about', async () => {
    const lines = {
      'git status': true,
      '"git"  \'status\' 2>&1 && echo a b | echo c': true,
      'git status && git clean -f': false,
      'git status; git clean -f': false,
      'git status\ngit clean -f': false,
      'git status & git clean -f': false,
      'git status --short': false,
      'git statusx': false,
      'X=1 git status': false,
      'echo $(git clean -f)': false,
      'echo "`git clean -f`"': false,
      'echo a > untracked': false,
      'touch network-only': false,
    };
    const w = await stepping(Object.keys(lines).map(outside));
    initRepository(w.workspace);
    await w.run('--allow', 'git status', '--allow', 'echo *', '--allow', 'network: touch *');
    expect(ran(w)).toEqual(Object.values(lines));
    expect((await w.run('--allow', 'a && b')).stderr).toContain('is not a rule');
  });

  test('whatever the parser accepts, bash splits into the same words', async () => {
    const pieces = fc.constantFrom(
      'a',
      'é',
      '-x=1',
      ' ',
      ' ',
      '\t',
      "'",
      '"',
      "'b c'",
      '"d;e"',
      '\\',
      '$',
      '*',
      '#',
      '~',
      '{',
      ',',
      '}',
      '!',
      '\r',
    );
    const lines = (await fc.sample(fc.array(pieces, { maxLength: 6 }), { seed: 1, numRuns: 3000 })).map(
      (parts) => `z ${parts.join('')}`,
    );
    const accepted = lines.filter((line) => parseCommand(line));
    const script = `z() { printf '<%s>' z "$@"; echo; }\n${accepted.join('\n')}\n`;
    expect(accepted.length).toBeGreaterThan(300);
    expect(execFileSync('bash', { input: script, encoding: 'utf8' })).toBe(
      accepted.map((line) => `<${parseCommand(line)[0].join('><')}>\n`).join(''),
    );
  });

  test('an approval holds once, for the session or always, until it is forgotten', async () => {
    const asked = [];
    const approve = ({ input: { command } }) =>
      asked.push(command) && { approved: true, remember: { 'echo s': 'session', 'echo a': 'always' }[command] };
    const three = { calls: ['echo o', 'echo s', 'echo a'].flatMap((command) => outside(command).calls) };
    const end = { raw: (response) => response.destroy() };
    const w = await stepping(Array(4).fill([three, end]).flat());
    const heddle = await w.open({ approve, config: { models: { retries: 0 } } });
    const askedIn = async (session) => (await heddle.run('go', { session })) && asked.splice(0);
    expect(await askedIn('one')).toEqual(['echo o', 'echo s', 'echo a']);
    expect(await askedIn('one')).toEqual(['echo o']);
    expect(await askedIn('two')).toEqual(['echo o', 'echo s']);
    expect((await w.cli(['approvals'])).stdout).toMatch(/always +The command `echo a`, outside the sandbox/);
    await w.cli(['approvals', '--forget']);
    expect(await askedIn('one')).toEqual(['echo o', 'echo s', 'echo a']);
  });
});

test("a command that names a folder brings that folder's rules", async () => {
  const w = await stepping([sh('echo hi'), sh('cd api && ls')], {
    files: { 'api/AGENTS.md': 'Never touch the schema.' },
  });
  await w.run();
  expect(w.requests.map(({ raw }) => raw.includes('Never touch the schema.'))).toEqual([false, false, true]);
});

test('progress shows a command that failed, and says once how to go past a limit', async () => {
  const w = await stepping([sh('exit 3'), sh('true')]);
  const { stderr } = await w.cli(['run', 'go', '--max-steps', '2']);
  expect(stderr).toContain('→ shell exit 3\n  Exit code 3.\n');
  expect(stderr.match(/To go on.*/g)).toEqual([expect.stringMatching(/heddle resume \w+ --max-steps N/)]);
});

test("a project's tests of NO_COLOR find it unset, and the model still sees no colours", async (context) => {
  requiresSandbox(context);
  const w = await stepping([sh('printf "\\033[31m%s\\033[0m" "$(printenv NO_COLOR || echo unset)"')]);
  await w.run();
  expect(w.results()[0].trim()).toBe('unset');
});
