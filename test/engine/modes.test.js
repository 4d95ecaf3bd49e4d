import { describe, expect, test } from 'vitest';
import { call, hang } from '../support/model-server.js';
import { stepping } from '../support/steps.js';
import { world } from '../support/world.js';

const write = (path, content = 'text') => call('write_file', { path, content });
const switchTo = (mode) => call('switch_mode', { mode, reason: 'It suits.' });
const ROLES = { HEDDLE_MODEL_PLAN: 'compatible/planner', HEDDLE_MODEL_FAST: 'compatible/quick' };

describe('modes', () => {
  test('a switch keeps the work, and changes the role, the guidance and what may be done', async () => {
    const w = await stepping(
      [
        write('a.txt'),
        { calls: [...switchTo('plan').calls, ...write('b.txt').calls] },
        switchTo('solve'),
        write('c.txt'),
      ],
      { env: ROLES },
    );
    await w.run();
    expect(w.requests.map(({ body, tools }) => [body.model, tools.includes('write_file')])).toEqual([
      ['scripted', true],
      ['scripted', true],
      ['planner', false],
      ['scripted', true],
      ['scripted', true],
    ]);
    expect(w.requests[2].results).toHaveLength(3);
    expect(w.requests[2].said.at(-1)).toContain('Change nothing.');
    expect(['a.txt', 'b.txt', 'c.txt'].map(w.has)).toEqual([true, false, true]);
  });

  test('a run that a person starts in plan mode cannot switch its way to writing', async () => {
    const w = await stepping([switchTo('solve'), write('a.txt')], { env: ROLES });
    await w.run('--mode', 'plan');
    expect([w.requests[0].body.model, w.has('a.txt')]).toEqual(['planner', false]);
    expect(await w.cli(['run', 'x', '--mode', 'plna'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Did you mean "plan"?'),
    });
  });

  test('switches are bounded, across a resume too, but the way back stays open', async () => {
    const w = await stepping(
      [
        ...['find', 'plan', 'summarise', 'plan'].map(switchTo),
        call('ask_user', { question: 'More?' }),
        switchTo('find'),
        switchTo('solve'),
      ],
      { env: ROLES },
    );
    await w.run();
    await w.resume('--answer', 'yes');
    expect(w.requests[5].body.model).toBe('planner');
    expect(w.results().slice(-2)).toEqual([
      expect.stringContaining('may switch 4 times'),
      'You are now in solve mode.',
    ]);
  });
});

describe('delegate', () => {
  const isChild = ({ system }) => system.includes('You are helping another agent');
  async function family(parent, child, options) {
    const [parents, childs] = [[...parent], [...child]];
    const w = await world({
      ...options,
      script: (request) => (isChild(request) ? (childs.shift() ?? 'The child is done.') : (parents.shift() ?? 'done')),
    });
    return Object.assign(w, { childRequests: () => w.requests.filter(isChild) });
  }
  const handOver = (more) => call('delegate', { task: 'the small job', ...more });

  test("gives a child a fresh context, and counts its work and its changes as the run's", async () => {
    const w = await family([handOver()], [write('a.txt', 'one'), write('a.txt', 'two')], { verify: false });
    const { result } = await w.run();
    expect(w.childRequests()[0].said).toEqual(['the small job']);
    expect(w.requests.at(-1).results).toEqual(['The child is done.\n[It changed: a.txt]']);
    expect([w.read('a.txt'), result.files, result.usage.modelCalls]).toEqual(['two', ['a.txt'], 5]);
    expect((await w.cli(['runs', 'show', '--json'])).json.steps[0].calls[0].delegated).toMatchObject(
      Array(2).fill({ name: 'write_file', outcome: 'produced' }),
    );
    await w.cli(['runs', 'undo', 'last']);
    expect(w.has('a.txt')).toBe(false);
  });

  test('goes one level deep, and gives no more than the parent has', async () => {
    const attempts = [handOver(), call('ask_user', { question: 'Who?' }), write('a.txt')];
    for (const [parent, flags] of [
      [[handOver()], ['--read-only']],
      [[handOver({ mode: 'find' })], []],
      [[switchTo('plan'), handOver()], []],
    ]) {
      const w = await family(parent, attempts);
      await w.run(...flags);
      expect(w.childRequests().at(-1).results).toEqual(Array(3).fill(expect.stringContaining('refused')));
    }
  });

  test("spends the parent's budget, and leaves it enough to answer", async () => {
    const w = await family(
      [handOver()],
      Array.from({ length: 50 }, (_, i) => write(`${i}.txt`)),
    );
    const { result } = await w.run('--max-steps', '8');
    expect(result).toMatchObject({ stop: 'answered', answer: 'done' });
    expect(w.childRequests()).toHaveLength(5);
    expect(w.requests.at(-1).results[0]).toContain('did not finish');
  });

  test('that was writing at a kill is not run again', async () => {
    const w = await family([handOver()], [write('a.txt'), hang]);
    const first = w.spawn(['run', 'the goal']);
    await w.untilRequests(3);
    first.child.kill('SIGKILL');
    await first.done;
    const { result } = await w.resume();
    expect([w.childRequests().length, w.requests.at(-1).results[0], result.files]).toEqual([
      2,
      expect.stringContaining('outcome is unknown'),
      ['a.txt'],
    ]);
  });
});
