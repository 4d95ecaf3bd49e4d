import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { launcher } from '../support/build.js';
import { call, sse } from '../support/model-server.js';
import { openTerminal } from '../support/terminal.js';
import { world } from '../support/world.js';

const MINUTE = 60_000;
const SUMMARY = 'Weighing the two designs';

/** A reply that stops after the event that holds `marker`, or before its headers, until it is let go. */
function held(reply, marker, frame = sse) {
  const { promise, resolve: letGo } = Promise.withResolvers();
  const raw = async (response, events) => {
    const sent = events.findIndex((event) => JSON.stringify(event).includes(marker)) + 1;
    if (sent > 0) response.write(frame(events.slice(0, sent)));
    await promise;
    response.end(frame(events.slice(sent)));
  };
  return { reply: { ...reply, raw }, letGo };
}

/** A run with default settings, on a clock that only the test moves. It has got as far as showing `shown`. */
async function runUntil(format, reply, shown) {
  const w = await world({ format, script: [reply, 'Paid for twice.'] });
  const providers = { [w.env.HEDDLE_MODEL.split('/')[0]]: { base_url: w.model.url, api_key: 'test-key' } };
  const heddle = await w.open({ config: { providers, models: { default: w.env.HEDDLE_MODEL } } });
  const { setTimeout: later } = globalThis;
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const events = [];
  const result = heddle.run('go', { onEvent: (event) => events.push(event) });
  const isThere = () => w.requests.length > 0 && JSON.stringify(events).includes(shown);
  while (!isThere()) await new Promise((resolve) => later(resolve, 10));
  return { w, result, events };
}

describe('a model that thinks for twenty minutes is waited for', () => {
  test.each([
    ...['anthropic', 'responses', 'gemini', 'chat'].map((format) => [format, 'after a summary', SUMMARY]),
    ['chat', 'before the headers', ''],
  ])('by %s, silent %s', async (format, _, shown) => {
    const { reply, letGo } = held({ reasoning: SUMMARY, text: 'Thought out.' }, shown || 'no event has this');
    const { w, result, events } = await runUntil(format, reply, shown);
    vi.advanceTimersByTime(20 * MINUTE);
    letGo();
    expect([(await result).answer, w.requests.length]).toEqual(['Thought out.', 1]);
    expect(JSON.stringify(events)).toContain('has sent nothing for 5 minutes, and may be thinking');
  });
});

test.each([
  ['ollama', (events) => events.map((event) => `${JSON.stringify(event)}\n`).join('')],
  ['gemini', sse],
])('%s, which sends a call only whole, may compose one for twenty minutes after its words', async (format, frame) => {
  const { reply, letGo } = held({ text: 'Now writing.', ...call('read_file', { path: 'a.txt' }) }, 'iting.', frame);
  const { w, result } = await runUntil(format, reply, 'iting.');
  vi.advanceTimersByTime(20 * MINUTE);
  letGo();
  await result;
  expect(w.requests[1].results).toHaveLength(1);
});

test.each([
  ['while thinking', SUMMARY, 30, 5],
  ['in the middle of its words', 'Thoug', 5, 0],
])('a stream that dies %s is tried again', async (_, shown, minutes, notices) => {
  const { result, events } = await runUntil(
    'anthropic',
    held({ reasoning: SUMMARY, text: 'Thought out.' }, shown).reply,
    shown,
  );
  vi.advanceTimersByTime(minutes * MINUTE);
  expect((await result).answer).toBe('Paid for twice.');
  expect(events.filter(({ message }) => message?.includes('may be thinking'))).toHaveLength(notices);
});

test.each([
  ['heddle run', ['run', 'go']],
  ['the terminal interface', []],
])('%s shows the summary while the model thinks', async (_, args) => {
  const { reply, letGo } = held({ reasoning: `**A title**\n\n${SUMMARY}.\n\n`, text: 'Thought out.' }, SUMMARY);
  const w = await world({ format: 'anthropic', script: [reply] });
  const terminal = openTerminal([process.execPath, launcher(), ...args], { cwd: w.workspace, env: w.env });
  onTestFinished(terminal.kill);
  if (args.length === 0) await terminal.idle().then(() => terminal.send('go'));
  await terminal.sees(SUMMARY);
  letGo();
  await terminal.sees('Thought out.');
});
