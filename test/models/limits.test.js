import { expect, onTestFinished, test } from 'vitest';
import { launcher } from '../support/build.js';
import { KEYS, openTerminal } from '../support/terminal.js';
import { world } from '../support/world.js';

const later = () => Date.now() + 133 * 60_000;

test.for([
  ['Retry-After', () => ({ headers: { 'retry-after': '7980' } })],
  ['its message', () => ({ error: { message: 'Limit reached. Please try again in 2h13m0.2s.' } })],
  ['resets_at', () => ({ error: { resets_at: Math.round(later() / 1000) } })],
  [
    'the header of the limit that is spent',
    () => ({
      headers: {
        'anthropic-ratelimit-tokens-remaining': '0',
        'anthropic-ratelimit-tokens-reset': new Date(later()).toISOString(),
        'x-ratelimit-remaining-requests': '7',
        'x-ratelimit-reset-requests': '20h',
      },
    }),
  ],
])('unattended, a time in %s stops the run, which names it and can be resumed', async ([, limit]) => {
  const w = await world({ script: (_, index) => (index ? 'done' : { status: 429, ...limit() }) });
  const { result } = await w.run();
  expect(result.cause.message).toMatch(/until [\d-]+ \d\d:\d\d, in 2 h 13 min/);
  expect((await w.resume()).result.answer).toBe('done');
});

test('a person can wait for the limit to end, and Esc stops a wait', async () => {
  const limit = (seconds) => ({ status: 429, headers: { 'retry-after': String(seconds) } });
  // The first model's limit is the sooner to end, and with a fallback it is too long to be waited out unasked.
  const script = [limit(7980), limit(7980), limit(11), limit(7980), 'It is done.'];
  const w = await world({ script, env: { HEDDLE_MODEL: 'compatible/a,compatible/b' } });
  const t = openTerminal([process.execPath, launcher(), '--timeout', '10'], { cwd: w.workspace, env: w.env });
  onTestFinished(() => t.kill());
  await t.idle();
  for (const message of ['Hi', '/continue']) {
    await t.send(message);
    await t.sees('❯ Wait until');
    t.type(KEYS.enter);
    await t.sees('Waiting until');
    if (message !== 'Hi') break;
    t.type(KEYS.escape);
    await t.sees('Interrupted');
    await t.idle();
  }
  await w.untilRequests(5);
  await t.sees('It is done.');
});
