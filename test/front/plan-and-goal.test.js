import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { launcher } from '../support/build.js';
import { expectGrowth } from '../support/conversation.js';
import { call } from '../support/model-server.js';
import { KEYS, openTerminal } from '../support/terminal.js';
import { put, world } from '../support/world.js';

const PLAN = '# Plan\n1. Write hello in a.txt.';
const WRITE = call('write_file', { path: 'a.txt', content: 'hello' });
const ASKED = (screen) => screen.includes('Edit the plan first');

function start(w, args, env) {
  const terminal = openTerminal([process.execPath, launcher(), ...args], {
    cwd: w.workspace,
    env: { ...w.env, ...env },
  });
  onTestFinished(terminal.kill);
  return terminal;
}

describe('heddle "goal"', () => {
  test('at a terminal it opens the conversation, which goes on after the answer', async () => {
    const w = await world({ script: ['First answer.', 'Second answer.'] });
    const t = start(w, ['What is here?']);
    await t.sees(/What is here\?[\s\S]*First answer\./);
    await t.idle();
    await t.send('And then?');
    await t.sees('Second answer.');
    expect(w.requests[1].said.join()).toContain('What is here?');
  });

  test('with something piped in it is one run, and a lone word is never a goal', async () => {
    const w = await world({ script: ['Looks right.'] });
    expect((await w.cli(['Review this', '--quiet'], { input: 'a patch' })).stdout).toBe('Looks right.\n');
    expect(w.requests[0].said[0]).toContain('a patch');
    expect(await w.cli(['deploy'])).toMatchObject({ code: 2, stderr: expect.stringContaining('put it in quotes') });
    expect(w.requests).toHaveLength(1);
  });
});

describe('plan mode', () => {
  test('a question is only answered, a reason gets another plan, and an approved plan is carried out', async () => {
    const w = await world({ script: ['It is empty.', '# Plan\n1. Write b.txt.', PLAN, WRITE, 'Written.'] });
    const t = start(w, ['--mode', 'plan', 'What is here?']);
    await t.sees('It is empty.');
    await t.idle();
    await t.send('Add a greeting');
    await t.sees(ASKED);
    t.type(`call it a.txt${KEYS.enter}`);
    await t.sees('Write hello in a.txt.');
    await t.sees(ASKED);
    expect(w.has('a.txt')).toBe(false);
    t.type(KEYS.enter);
    await t.sees('Written.');
    expect(w.read('a.txt')).toBe('hello');
    expect(w.requests[3].declared).toContain('write_file');
    expectGrowth(w.requests);
    expect(w.requests[3].said.join('\n')).toContain(`which I approve:\n\n${PLAN}`);
  });

  test('a plan can be edited first, and one that is refused changes nothing', async () => {
    const w = await world({ script: [PLAN, PLAN, 'Done as edited.'] });
    put(join(w.folder, 'editor.sh'), 'printf "\\n2. Sign it." >> "$1"');
    const t = start(w, ['--mode', 'plan', 'Add a greeting'], { EDITOR: `sh ${join(w.folder, 'editor.sh')}` });
    await t.sees(ASKED);
    t.type(KEYS.escape);
    await t.idle();
    expect(w.requests).toHaveLength(1);
    await t.send('Once more');
    await t.sees(ASKED);
    t.type(KEYS.down + KEYS.enter);
    await t.sees('Sign it.');
    await t.sees(ASKED);
    t.type(KEYS.enter);
    await t.sees('Done as edited.');
    expect(w.requests[2].said.join('\n')).toMatch(/which I approve:[\s\S]*2\. Sign it\./);
  });
});
