import { definePack, open } from 'heddle';
import { Journal, provide } from 'heddle/pack';
import { journalSuite, scriptedModel } from 'heddle/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import { put, tempFolder } from './support/world.js';

describe("SQLite's journal", () => journalSuite(test, () => ({})));

test('a suite fails an implementation that forgets', async () => {
  const forgetful = new Proxy(
    {},
    { get: (_, name) => (typeof name === 'string' && name !== 'then' ? async () => [] : undefined) },
  );
  const pack = definePack({ name: 'forgetful', provides: [provide(Journal, () => forgetful, { replaces: true })] });
  const bodies = [];
  journalSuite(
    (_, body) => bodies.push(body),
    () => ({ packs: [pack] }),
  );
  const ended = await Promise.allSettled(bodies.map((body) => body()));
  expect(new Set(ended.map(({ reason }) => reason?.code))).toEqual(new Set(['ERR_ASSERTION']));
});

async function scripted(script) {
  const [workspace, model] = [tempFolder(), scriptedModel(script)];
  put(`${workspace}/a.txt`, 'heron');
  const heddle = await open({ workspace, home: tempFolder(), packs: [model.pack], config: model.config });
  onTestFinished(() => heddle.close());
  return { heddle, model };
}

test('the scripted model makes its calls, and shows what it was sent', async () => {
  const read = { call: 'read_file', input: { path: 'a.txt' } };
  const { heddle, model } = await scripted([read, [read, { call: 'list_files' }], 'done']);
  expect(await heddle.run('go')).toMatchObject({ stop: 'answered', answer: 'done' });
  expect(model.requests.at(-1)).toMatchObject({
    tools: expect.arrayContaining(['grep']),
    results: ['1\theron', '1\theron', 'a.txt'],
  });
  expect(await heddle.run('again')).toMatchObject({
    stop: 'failed',
    cause: { message: expect.stringContaining('no reply for request 4') },
  });
});

test('a script may be a function of the request', async () => {
  const { heddle } = await scripted(({ results }) => results[0] ?? { call: 'read_file', input: { path: 'a.txt' } });
  expect((await heddle.run('go')).answer).toBe('1\theron');
});
