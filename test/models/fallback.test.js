import { definePack } from 'heddle';
import { Provider, provide } from 'heddle/pack';
import { expect, test } from 'vitest';
import { indexed } from '../support/shelf.js';
import { isJudge, isPlanner } from '../support/verification.js';
import { requiresSandbox } from '../support/world.js';

/** A library whose `local/auto` is scripted. */
async function withFallback(files, reply) {
  const requests = [];
  const generate = async (request) => {
    requests.push(request);
    return { finish: 'stop', parts: [{ type: 'text', text: JSON.stringify(reply(request)) }] };
  };
  const provider = {
    check: async () => 'here',
    open: async () => ({ id: 'local/small', nativeTools: false, generate }),
  };
  const packs = [
    definePack({ name: 'p', provides: [provide(Provider, () => provider, { name: 'local', replaces: true })] }),
  ];
  const heddle = await (await indexed(files)).openLibrary({
    packs,
    config: { models: { default: 'local/auto' }, verify: {} },
  });
  return { heddle, requests };
}

test('the fallback model writes no criteria unless asked to, and checks still run', async (context) => {
  requiresSandbox(context);
  const replies = [];
  const findings = Array(2).fill({ reason: 'So it is.', status: 'met', steps: [1] });
  const { heddle, requests } = await withFallback({ 'a.md': 'text' }, (request) => {
    if (isPlanner(request)) return { intent: 'change', criteria: ['One.', 'Two.'] };
    return isJudge(request) ? { findings } : (replies.shift() ?? { answer: 'Done.' });
  });
  const writing = (path, flags) => {
    replies.push({ tool: 'write_file', args: { path, content: 'x' } });
    return heddle.run('go', { check: [`test -f ${path}`], ...flags });
  };
  expect(await writing('b.txt')).toMatchObject({
    verdict: 'unchecked',
    receipt: { criteria: [], checks: [{ passed: true }] },
  });
  expect(requests).toHaveLength(2);
  expect(await writing('c.txt', { requireVerified: true })).toMatchObject({
    verdict: 'verified',
    usage: { modelCalls: 4 },
  });
  expect(requests.find(isPlanner).schema.properties).toMatchObject({
    intent: { enum: ['change', 'refactor', 'errand'] },
    criteria: { maxItems: 3 },
  });
});

test('after a failing check, the fallback model must make a call before it may answer again', async (context) => {
  requiresSandbox(context);
  const mayAnswer = ({ schema }) => JSON.stringify(schema).includes('"answer"');
  const { heddle, requests } = await withFallback({ 'a.md': 'text' }, (request) =>
    mayAnswer(request) ? { answer: 'Done.' } : { tool: 'write_file', args: { path: 'b.txt', content: 'x' } },
  );
  expect((await heddle.run('go', { check: ['ls *.txt'] })).receipt.checks).toMatchObject([{ passed: true }]);
  expect(requests.map(mayAnswer)).toEqual([true, false, true]);
  expect(requests[1].messages.at(-1).text).toContain('You have changed no file');
});

test('the fallback model picks its quote from the sentences that bear on the question', async () => {
  const choicesIn = ({ schema }) => JSON.parse(/"enum":(\[.*?\])/.exec(JSON.stringify(schema))[1]);
  const { heddle, requests } = await withFallback(
    { 'a.md': 'The mount is bronze. The bridge opened in 1932. It is red.' },
    (request) => ({
      statements: [{ passage: 'P1', quote: choicesIn(request)[0], statement: 'In 1932.' }],
    }),
  );
  expect((await heddle.invoke('ask', { question: 'When did the bridge open?' })).value.answer).toBe('In 1932. [1]');
  expect(choicesIn(requests[0])).toEqual(['The bridge opened in 1932.']);
  expect((await heddle.invoke('ask', { question: 'How tall is Mount Everest?' })).value).toMatchObject({
    answered: false,
    usage: { modelCalls: 0 },
  });
});
