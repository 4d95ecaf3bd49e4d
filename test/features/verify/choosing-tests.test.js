// Which commands Heddle runs as a run's tests, and when it may run none.
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { definePack } from 'heddle';
import { provide, Veto } from 'heddle/pack';
import { beforeEach, describe, expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { CALCULATOR, expects, FIX, lib, NEGATE } from '../../support/projects.js';
import { sh } from '../../support/steps.js';
import { calculator, checksOf, exercise, findingsOf, outcomeOf, write, writeAll } from '../../support/verdicts.js';
import { put, requiresSandbox } from '../../support/world.js';

beforeEach(requiresSandbox);

const untested = write('lib.sh', lib(NEGATE));
const useIt = exercise('. ./lib.sh; negate 3', '-3');
/** A further target, which the project's own "make test" does not run. */
const withCheck = (recipe) => ({ Makefile: `${CALCULATOR.Makefile}check:\n\t@${recipe}\n` });
const NEGATE_CHECK = {
  ...withCheck('sh tests/more/negate'),
  'tests/more/negate': `. ./lib.sh; ${expects('negate 3', '-3')}`,
};

describe('a test command that the agent ran', () => {
  test('adds to the suite', async () => {
    const { result } = await (
      await calculator([untested, sh('make check 2>&1 | tail -5')], { files: NEGATE_CHECK })
    ).run();
    expect([result.verdict, checksOf(result)]).toEqual(['verified', ['project: make test', 'model: make check']]);
  });

  test('never narrows it', async () => {
    const breaking = write('lib.sh', lib({ ...NEGATE, double: 'echo 0' }));
    const { result } = await (await calculator([breaking, sh('make check')], { files: NEGATE_CHECK })).run();
    expect([result.verdict, findingsOf(result)]).toEqual(['rejected', ['double regression']]);
  });

  test('does not narrow it through a variable either', async () => {
    const files = { 'run.sh': CALCULATOR['run.sh'].replace('tests/*.sh', 'tests/$ONLY*.sh') };
    const breaking = writeAll({ ...FIX, 'lib.sh': lib({ ...NEGATE, double: 'echo 0' }) });
    const { result } = await (await calculator([breaking, sh('ONLY=negate make test')], { files })).run();
    expect([result.verdict, findingsOf(result)]).toEqual(['rejected', ['double regression']]);
  });

  test('proves nothing by an edit to its own script', async () => {
    const files = { ...withCheck('sh more.sh'), 'more.sh': 'false\n' };
    const { result } = await (
      await calculator([untested, write('more.sh', 'true\n'), sh('make check')], { files })
    ).run();
    expect(result.verdict).toBe('unchecked');
  });

  test('is not run again if nothing was changed', async () => {
    const w = await calculator([sh('make test')]);
    const { events } = await w.run('--check', 'true');
    expect(events.flatMap(({ type, message }) => (type === 'notice' ? message : []))).toEqual(['Checking: true']);
  });

  test('shows how the suite is started', async () => {
    const files = { Makefile: 'test:\n\t@test "$$MODE" = test && sh run.sh\n' };
    const { result } = await (await calculator([writeAll(FIX), sh('MODE=test make test')], { files })).run();
    expect([result.verdict, checksOf(result)]).toEqual(['verified', ['model: MODE=test make test']]);
  });

  test("is left out where it only repeats the project's own", async () => {
    const w = await calculator([writeAll(FIX), sh('make check')], { files: withCheck('sh run.sh') });
    expect(checksOf((await w.run()).result)).toEqual(['project: make test']);
  });
});

describe("the project's tests are not run", () => {
  async function expectNone(w, options, reason) {
    const notices = [];
    const onEvent = ({ type, message }) => type === 'notice' && notices.push(message);
    const result = await (await w.open(options)).run('the goal', { onEvent });
    expect([outcomeOf(result), notices.join('\n')]).toEqual([
      expect.stringMatching(reason),
      expect.not.stringContaining('make test'),
    ]);
  }
  const veto = ({ command }) => (command === 'shell' ? 'Not here.' : undefined);
  const packs = [definePack({ name: 'policy', provides: [provide(Veto, () => veto, { name: 'policy' })] })];

  test('by a run that has no shell', async () => {
    await expectNone(
      await calculator([writeAll(FIX)]),
      { tools: ['write_file'] },
      /^unchecked: This run may run no command/,
    );
  });

  test('against a veto', async () => {
    await expectNone(await calculator([writeAll(FIX)]), { packs }, /^unchecked: No test was run: .*Not here/);
  });

  test('and an exercise cannot then stand for them', async () => {
    await expectNone(await calculator([untested, useIt]), { packs }, /^unchecked: .*Not here/);
  });

  test('with no sandbox and no consent', async () => {
    const w = await calculator([writeAll(FIX)]);
    put(join(w.workspace, 'Makefile'), `test:\n\t@touch ${w.folder}/ran; sh run.sh\n`);
    put(join(w.folder, 'bin/bwrap'), '#!/bin/sh\necho "bwrap: No permissions to create a new namespace" >&2; exit 1');
    chmodSync(join(w.folder, 'bin/bwrap'), 0o755);
    const env = { PATH: `${w.folder}/bin:${process.env.PATH}` };
    const { result } = await w.cli(['run', 'the goal', '--json'], { env });
    expect([outcomeOf(result), w.has('../ran')]).toEqual([
      expect.stringMatching(/^unchecked: No test was run without consent.*--check/),
      false,
    ]);
  });
});

test.for([
  ['are run for a run of this machine', false, ['project: make test', 'model: it works']],
  ['are not run for an imported one', true, ['project: make test']],
])("the agent's earlier exercises and test commands %s", async ([, isImported, checks]) => {
  const asking = [useIt, sh('make check'), call('ask_user', { question: 'Go on?' })];
  const w = await calculator([...asking, untested], { files: NEGATE_CHECK });
  const { runId } = (await w.run('--session', 's')).result;
  const env = isImported ? { HEDDLE_HOME: join(w.folder, 'other') } : {};
  if (isImported) {
    put(join(w.folder, 's.jsonl'), (await w.cli(['sessions', 'export', 's'])).stdout);
    expect((await w.cli(['sessions', 'import', join(w.folder, 's.jsonl')], { env })).code).toBe(0);
  }
  const { result } = await w.cli(['resume', runId, '--answer', 'yes', '--json'], { env });
  expect([result.verdict, checksOf(result)]).toEqual([isImported ? 'unchecked' : 'verified', checks]);
});
