import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { INSTRUCTIONS as PLANTED } from '../../src/features/eval/compaction/planted-facts.ts';
import {
  goalsOf,
  INSTRUCTIONS,
  isAgent,
  isPicker,
  isSummariser,
  ordinaryTurn,
  pickRightly,
  tokensOf,
  tooLong,
} from '../support/long-session.js';
import { call, hang } from '../support/model-server.js';
import { isJudge, isPlanner } from '../support/proof.js';
import { ANSWER, LIMITS, missing, prose, RUBBISH, small } from '../support/small-window.js';
import { world } from '../support/world.js';

const notes = (count, length) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`${n}.txt`, prose(`note ${n}`, length)]));
const WRITE = call('write_file', { path: 'new.txt', content: 'new' });
const reading = (steps, files) => (step) =>
  step < steps ? call('read_file', { path: `${step % files}.txt` }) : 'done';

describe('a long session', () => {
  test('keeps all that the user said, and asks no model to sort it, while it fits', async () => {
    const w = await small({ window: 16_000, agent: () => prose('answer', 3000), summary: 'We looked at things.' });
    const goals = Array.from({ length: 30 }, (_, turn) => `${ordinaryTurn(turn)}\n  $& "quoted" 😀`);
    await w.say(goals);
    expect(w.requests.some(isSummariser)).toBe(true);
    expect(w.requests.some(isPicker)).toBe(false);
    expect(missing(w.said(), goals)).toEqual([]);
  });

  test.each([
    ['gives rubbish', RUBBISH.slice(0, 50)],
    ['is down', { status: 500 }],
  ])('keeps turns while they fit if the picker %s, and sorts them once it works', async (_, failure) => {
    let works = false;
    const w = await small({ window: 8000, pick: (request) => (works ? pickRightly(request) : failure) });
    const goals = [INSTRUCTIONS[0], ...Array.from({ length: 150 }, (_, turn) => ordinaryTurn(turn))];
    const warnings = [];
    const onEvent = (event) => event.level === 'warning' && warnings.push(event.message);
    let turns = 0;
    while (!w.requests.some(isPicker)) await w.say([goals[turns++]], { onEvent });
    expect(missing(w.said(), goals.slice(0, turns))).toEqual([]);
    expect(warnings.join()).toContain('those turns stay while they fit');

    works = true;
    await w.say(goals.slice(turns));
    expect(w.said()).toContain(INSTRUCTIONS[0]);
    expect(w.said()).not.toContain(goals[1]);
    expect(w.said()).toMatch(/\d+ more are left out/);
    expect(w.refused).toEqual([]);
  });

  test('with no picker at all, lets go first of what later turns repeat', async () => {
    const w = await small({ window: 8000, pick: { status: 400 }, summary: { status: 400 } });
    const filler = Array.from({ length: 150 }, (_, turn) => `Please go on with item number ${turn} of the list.`);
    await w.say([...INSTRUCTIONS, ...filler]);
    expect(missing(w.said())).toEqual([]);
    expect(w.said()).not.toContain(filler[0]);
  });

  test('keeps an instruction from the middle of a long paste, without the paste', async () => {
    const w = await small({ window: 8000, agent: () => prose('answer', 2500) });
    await w.say([`${prose('start of the log', 4000)}\n\n${INSTRUCTIONS[2]}\n\n${prose('rest', 4000)}`]);
    await w.say(Array.from({ length: 8 }, (_, turn) => ordinaryTurn(turn)));
    expect(w.said()).toContain(INSTRUCTIONS[2]);
    expect(w.said()).not.toContain('start of the log');
    expect(w.refused).toEqual([]);
  });

  test('keeps the answer that a new message follows, even a long one', async () => {
    const w = await small({ window: 8000, agent: (step) => prose(`answer ${step}`, 5000) });
    for (let turn = 0; turn < 8; turn++) {
      await w.say([ordinaryTurn(turn)]);
      if (turn > 0) expect(w.last().body.messages.at(-2).content).toBe(prose(`answer ${turn - 1}`, 5000));
    }
    expect(w.requests.some(isSummariser)).toBe(true);
  });

  test('keeps the reason for a refusal, and shows the planner what was said long ago', async () => {
    const calls = { 0: call('shell', { command: 'true', unsandboxed: true }), 17: WRITE };
    const agent = (step) => calls[step] ?? prose('a', 2500);
    const approve = () => ({ approved: false, reason: INSTRUCTIONS[1] });
    const w = await small({ window: 8000, agent, approve });
    await w.say([INSTRUCTIONS[0], ...Array.from({ length: 15 }, (_, turn) => ordinaryTurn(turn))]);
    await w.say(['One more.']);
    expect(w.requests.some(isSummariser)).toBe(true);
    for (const { said } of [w.last(), w.requests.find(isPlanner)])
      expect(missing(said.join(), INSTRUCTIONS.slice(0, 2))).toEqual([]);
  });

  test("compacts a caller's own history", async () => {
    const w = await small({ window: 8000 });
    const history = goalsOf(400).flatMap((text) => [
      { role: 'user', text },
      { role: 'assistant', text: ANSWER },
    ]);
    await w.say(['And now?'], { history });
    expect(missing(w.said())).toEqual([]);
    await w.say(['And then?']);
    expect(missing(w.said(), [...INSTRUCTIONS, 'And now?'])).toEqual([]);
    expect(w.refused).toEqual([]);
  });

  test('fits a smaller window when the model changes', async () => {
    const w = await small({ window: 64_000 });
    await w.say(goalsOf(120));
    expect(w.requests.every(isAgent)).toBe(true);
    const before = w.requests.length;
    const { result } = await w.cli(['run', 'Go on.', '--session', 'long', '--json'], {
      env: { HEDDLE_CONTEXT_TOKENS: '8000' },
    });
    expect(result.stop).toBe('answered');
    expect(Math.max(...w.requests.slice(before).map(tokensOf))).toBeLessThan(8000);
    expect(missing(w.said())).toEqual([]);
  });
});

describe('a squeeze that passes', () => {
  const RULES = Array.from({ length: 40 }, (_, n) => `${ordinaryTurn(n)} ${ordinaryTurn(n + 40)} Keep to that.`);
  const pick = (request) => pickRightly(request, RULES);

  test('by a long paste gives the words back', async () => {
    const w = await small({ window: 16_000, pick });
    await w.say([...RULES, prose('paste', 38_000)]);
    expect(missing(w.said(), RULES)).not.toEqual([]);
    await w.say(['Thanks.']);
    expect(missing(w.said(), RULES)).toEqual([]);
    expect(w.refused).toEqual([]);
  });

  test('by a provider that refuses everything gives the words back', async () => {
    let broken = false;
    const w = await small({ window: 128_000, pick, agent: () => (broken ? tooLong : ANSWER) });
    await w.say(RULES);
    broken = true;
    expect((await w.heddle.run('Go on.', { session: 'long' })).cause.code).toBe('context_overflow');
    broken = false;
    await w.say(['Once more.']);
    expect(missing(w.said(), RULES)).toEqual([]);
  });

  test('by a smaller fallback model is met with a compaction, and gives the words back', async () => {
    let down = false;
    const w = await world({
      script(request) {
        if (request.body.model === 'big')
          return down ? { status: 429, headers: { 'retry-after': '86400' } } : prose('a', 2000);
        if (tokensOf(request) > 8000) return tooLong;
        return isPicker(request) ? '{"standing":[]}' : 'From the small one.';
      },
    });
    const catalog = { 'compatible/big': { context_tokens: 200_000 }, 'compatible/small': { context_tokens: 8000 } };
    const chained = await w.open({ config: { models: { default: 'compatible/big,compatible/small', catalog } } });
    for (const goal of RULES) await chained.run(goal, { session: 'long' });
    down = true;
    expect((await chained.run('Go on.', { session: 'long' })).answer).toBe('From the small one.');
    down = false;
    await chained.run('And again.', { session: 'long', model: 'compatible/big' });
    expect(missing(w.requests.at(-1).said.join(), RULES)).toEqual([]);
  });
});

describe('a long run', () => {
  test('of 500 steps keeps within 16,000 tokens, with its goal, rules and answers verbatim', async () => {
    const files = {
      ...notes(25, 1500),
      'AGENTS.md': 'Root rule: be kind.',
      'sub/AGENTS.md': 'Sub rule: no semicolons.',
      'sub/a.txt': 'a',
    };
    const opening = [call('read_file', { path: 'sub/a.txt' }), call('ask_user', { question: 'Which colour?' })];
    const w = await small({ window: 16_000, files, agent: (step) => opening[step] ?? reading(500, 25)(step) });
    const goal = `Read the notes.\n${INSTRUCTIONS.join('\n')}`;
    const { runId } = await w.heddle.run(goal, LIMITS);
    const result = await w.heddle.resume(runId, { answer: 'Teal, and nothing darker.' });

    expect(result.stop).toBe('answered');
    expect(w.refused).toEqual([]);
    const kept = [goal, 'Sub rule: no semicolons.', 'Which colour?', 'Teal, and nothing darker.'];
    expect(missing(w.said(), kept)).toEqual([]);
    expect(w.last().system).toContain('Root rule: be kind.');
    expect(w.said()).toMatch(new RegExp(`to ${runId}#\\d+\\] Purple`));
    expect(w.last().results.at(-1)).toContain('note 24 some ordinary words');
    const { value } = await w.heddle.invoke('runs show', { run: runId });
    expect(value.steps).toHaveLength(501);
    expect(value.steps[5].calls[0].observation.replace(/^\d+\t/gm, '')).toBe(files['5.txt']);
  }, 120_000);

  test('shrinks old results to a line with no model call, and says so', async () => {
    const w = await small({ window: 16_000, files: notes(10, 5000), agent: reading(10, 10) });
    const { stderr } = await w.cli(['run', 'Read the notes.']);
    expect(w.requests.every(isAgent)).toBe(true);
    expect(w.last().results[0]).toMatch(/^\[Compacted from [\d,]+ characters\] .*note 0.{0,80}$/);
    expect(w.last().results.at(-1)).toBe(prose('note 9', 5000));
    expect(stderr).toMatch(/Compacted from about 1\d,\d+ tokens to \d,\d+\./);
  });

  test('lets a child recall what was compacted out of its own view', async () => {
    const opening = [call('load_tools', { group: 'agent' }), call('delegate', { task: 'Read the notes.' })];
    const child = [...Array.from({ length: 8 }, (_, n) => reading(8, 8)(n)), call('recall', { query: 'zebra' })];
    const files = { ...notes(8, 5000), '0.txt': `${prose('first', 900)}\nThe zebra is called Otto.` };
    const w = await small({ window: 8000, files, agent: (step) => [...opening, ...child][step] ?? 'done' });
    await w.say(['Have them read.']);
    const [before, after] = w.requests.filter(isAgent).slice(-3);
    expect(before.raw).not.toContain('Otto');
    expect(after.results.at(-1)).toContain('The zebra is called Otto.');
    expect(w.refused).toEqual([]);
  });

  test('leaves a window of a million tokens alone', async () => {
    const w = await small({ window: 1_000_000, files: notes(50, 25_000), agent: reading(50, 50) });
    await w.say(['Read the notes.']);
    expect(w.last().results.filter((text) => text.length > 20_000)).toHaveLength(50);
  });

  test('clips one step that is larger than the window, and every call keeps its result', async () => {
    const calls = Array.from({ length: 12 }, (_, n) => ({ name: 'read_file', args: { path: `${n}.txt` } }));
    const write = call('write_file', { path: 'big.txt', content: prose('big', 60_000) });
    const w = await small({
      window: 8000,
      files: notes(12, 7000),
      agent: (step) => [{ calls }, write][step] ?? 'done',
    });
    await w.say(['Read them all.']);
    expect(w.refused).toEqual([]);
    expect(w.requests.filter(isAgent)[1].results.map((text) => /note \d+/.exec(text)[0])).toHaveLength(12);
    expect(w.read('big.txt')).toHaveLength(60_000);
  });

  test('goes on from the same view after a kill', async () => {
    let hung = false;
    const agent = (step) => {
      if (step < 80) return reading(80, 5)(step);
      hung = !hung;
      return hung ? hang : 'done';
    };
    const w = await small({ window: 8000, files: notes(5, 1500), agent });
    const { child, done } = w.spawn(['run', 'Read the notes.']);
    await expect.poll(() => hung, { timeout: 30_000 }).toBe(true);
    child.kill('SIGKILL');
    await done;
    const before = w.requests.length;
    expect((await w.resume()).result.stop).toBe('answered');
    expect(w.requests.some(isSummariser)).toBe(true);
    expect(w.requests.slice(before).map(({ body }) => body.messages)).toEqual([w.requests[before - 1].body.messages]);
  });

  test('keeps its last request for an answer, and spends none of it on a summary', async () => {
    for (const maxCalls of [4, 5, 6, 7, 8]) {
      const agent = (_, { body }) =>
        body.tool_choice === 'none' ? 'What I have.' : { text: prose('remark', 5000), ...call('list_files', {}) };
      const w = await small({ window: 8000, agent });
      const result = await w.heddle.run('Look around.', { maxCalls });
      expect(result).toMatchObject({
        stop: 'budget_exhausted',
        answer: 'What I have.',
        usage: { modelCalls: maxCalls },
      });
      expect(w.refused).toEqual([]);
    }
  });

  test.each(['anthropic', 'responses', 'gemini'])('sends %s only what it signed, unchanged', async (format) => {
    const thought = (step) => prose(`thought ${step}`, 900);
    const agent = (step) =>
      step < 30 ? { reasoning: thought(step), signature: `signed-${step}-`, ...reading(30, 5)(step) } : 'done';
    const w = await small({ window: 8000, files: notes(5, 1500), format, agent });
    expect((await w.run()).result.stop).toBe('answered');
    expect(w.refused).toEqual([]);
    const { raw } = w.last();
    expect(raw).toContain('signed-29-');
    expect(raw).not.toContain('signed-0-');
    for (const [, step] of raw.matchAll(/thought (\d+)/g)) expect(raw).toContain(JSON.stringify(thought(step)));
  });

  test("keeps the judge's request within the window, with a part of each file", async () => {
    const write = (n) => call('write_file', { path: `new-${n}.txt`, content: prose(`draft ${n}`, 7000) });
    const agent = (step) => (step < 6 ? reading(6, 6)(step) : step < 12 ? write(step - 6) : 'done');
    const w = await small({ window: 8000, files: notes(6, 7000), agent });
    await w.say(['Write the notes again.']);
    const [judged, ...more] = w.requests.filter(isJudge);
    expect([judged.said[0].match(/\+draft \d/g).length, more]).toEqual([6, []]);
    expect(w.refused).toEqual([]);
  });
});

describe('a provider that finds a request too long', () => {
  test('gets a shorter one, and later turns keep to what was learned', async () => {
    const w = await small({ real: 8000, files: notes(5, 3000), agent: (step) => reading(39, 5)(step % 40) });
    await w.say([INSTRUCTIONS[0], 'Again.']);
    expect(w.refused).toHaveLength(1);
    expect(w.said()).toContain(INSTRUCTIONS[0]);
  });

  test('gets room made with no model, if the request for a summary is too long as well', async () => {
    const w = await small({ real: 6000, summary: tooLong, pick: tooLong });
    const history = Array.from({ length: 60 }, (_, turn) => [
      { role: 'user', text: turn ? ordinaryTurn(turn) : INSTRUCTIONS[0] },
      { role: 'assistant', text: prose(`answer ${turn}`, 2000) },
    ]).flat();
    await w.say(['And now?'], { history });
    expect(w.said()).toContain('No summary of these');
    expect(missing(w.said(), [INSTRUCTIONS[0], 'And now?'])).toEqual([]);
  });

  test('stops the run with the cause, if it is the goal that is too long', async () => {
    const w = await small({ window: 8000 });
    await w.say(['Hello.']);
    const result = await w.heddle.run(prose('goal', 60_000), { session: 'long' });
    expect(result).toMatchObject({ stop: 'failed', cause: { code: 'context_overflow' } });
    expect(w.refused.length).toBeLessThanOrEqual(2);
    await w.say(['Sorry. Something shorter.']);
    expect(w.said()).toContain('Hello.');
  });

  test('is not given the chance, once it has counted more tokens than were estimated', async () => {
    const counts = [];
    const agent = (_, request) => ({ text: ANSWER, usage: { input: counts[counts.push(tokensOf(request) * 2) - 1] } });
    const w = await small({ window: 16_000, agent });
    await w.say(goalsOf(120));
    expect(Math.max(...counts)).toBeLessThan(16_000);
  });
});

test('whatever the shape of a session, no request is over the window or lacks its goal', async () => {
  const length = fc.constantFrom(10, 200, 1500, 6000);
  const step = fc.record({ remark: length, files: fc.array(fc.nat(3), { minLength: 1, maxLength: 5 }) });
  const turn = fc.record({ goal: length, steps: fc.array(step, { maxLength: 4 }), answer: length, wide: fc.boolean() });
  const files = { ...notes(2, 300), '2.txt': prose('long', 7000), '3.txt': '部署方案😀'.repeat(900) };
  for (const turns of await fc.sample(fc.array(turn, { minLength: 8, maxLength: 12 }), { seed: 7, numRuns: 8 })) {
    let replies = [];
    const w = await small({ window: 8000, files, agent: () => replies.shift() });
    for (const [at, { goal: size, steps, answer, wide }] of turns.entries()) {
      const goal = wide ? `${at}${'部署😀'.repeat(size / 10)}` : prose(`goal ${at}`, size).trim();
      const callsTo = (paths) => paths.map((n) => ({ name: 'read_file', args: { path: `${n}.txt` } }));
      replies = [
        ...steps.map((it) => ({ text: prose('so', it.remark), calls: callsTo(it.files) })),
        prose('done', answer),
      ];
      const before = w.requests.length;
      await w.say([goal]);
      for (const { said } of w.requests.slice(before).filter(isAgent)) expect(said.join('\n')).toContain(goal);
    }
    expect(w.refused.map(tokensOf)).toEqual([]);
  }
}, 120_000);

test('eval compaction tells a picker that works from one that does not, and leaves no session behind', async () => {
  const w = await small({
    window: 8000,
    pick: (request) =>
      pickRightly(
        request,
        PLANTED.map(({ text }) => text),
      ),
  });
  const instructions = async (input) =>
    (await w.heddle.invoke('eval compaction', { turns: 200, ...input })).value.plants[0];
  expect(await instructions()).toMatchObject({ planted: 20, inRequest: 20, recalled: 20 });
  expect((await instructions({ model: false })).inRequest).toBeLessThan(20);
  expect((await w.heddle.invoke('sessions list', { all: true })).value.sessions).toEqual([]);
}, 60_000);
