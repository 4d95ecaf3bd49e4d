import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { world } from '../../support/world.js';

const read = call('read_file', { path: 'f' });
const write = (content) => call('write_file', { path: 'f', content });
const edit = call('edit_file', { path: 'f', old: 'a', new: 'A' });
const together = (...replies) => ({ calls: replies.flatMap(({ calls }) => calls) });
const userEdits = (w) => appendFileSync(join(w.workspace, 'f'), '+');

/** Each list of replies is one turn, in a process of its own. A function is what happens between two turns. */
async function session(steps) {
  let replies = [];
  const w = await world({ files: { f: 'a' }, script: () => replies.shift() ?? 'A note, or the answer.' });
  for (const step of steps) {
    if (typeof step === 'function') await step(w);
    else {
      replies = [...step];
      expect((await w.run('--session', 'work')).code).toBe(0);
    }
  }
  return w;
}

test.each([
  [
    'a file that was read in an earlier turn, and then changed, is refused',
    [[read], userEdits, [], [write('x')]],
    'a+',
  ],
  ['so is one that an earlier turn wrote', [[write('x')], userEdits, [write('y')]], 'x+'],
  ['reading it in the same reply does not help', [[read], userEdits, [together(read, write('x'))]], 'a+'],
  ["an edit does not hide the user's change", [[read], userEdits, [edit, write('x')]], 'A+'],
  ['the latest read counts', [[read], userEdits, [read], [write('x')]], 'x'],
  ["the session's own edits never stand in its way", [[read], [edit], [write('x')]], 'x'],
  ['nor do those of the same reply', [[read], [together(read, edit, write('x'))]], 'x'],
])('%s', async (_, steps, content) => {
  expect((await session(steps)).read('f')).toBe(content);
});

test('a read that was compacted away still counts', async () => {
  const compact = async (w) => {
    const { code, stdout } = await w.cli(['sessions', 'compact', 'work']);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/compacted/i)]);
  };
  const w = await session([[read], ['Long words. '.repeat(3000)], [], compact, userEdits, [write('x')]]);
  expect(w.requests.at(-1).results).toEqual([expect.stringContaining('f has changed since you read it')]);
  expect(w.read('f')).toBe('a+');
});

test('a turn that is resumed knows what the turns before it read', async () => {
  const w = await world({
    files: { f: 'a' },
    script: [read, 'done', call('ask_user', { question: 'Go?' }), write('x'), 'done'],
  });
  await w.run('--session', 'work');
  await w.run('--session', 'work');
  userEdits(w);
  await w.resume('--answer', 'yes');
  expect(w.requests.at(-1).results.at(-1)).toContain('f has changed since you read it');
  expect(w.read('f')).toBe('a+');
});

test('a helper that has read a changed file again may write it', async () => {
  const replies = [call('delegate', { task: 'Rewrite f.' }), read, read, write('x')];
  const w = await world({
    files: { f: 'a' },
    script(_, index) {
      if (index === 2) userEdits(w);
      return replies[index] ?? 'done';
    },
  });
  await w.run();
  expect(w.read('f')).toBe('x');
});
