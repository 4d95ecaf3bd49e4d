import { expect, onTestFinished, test } from 'vitest';
import { launcher } from '../support/build.js';
import { editorOn } from '../support/editor.js';
import { hang } from '../support/model-server.js';
import { ctrl, KEYS, openTerminal } from '../support/terminal.js';
import { world } from '../support/world.js';

function start(w, ...args) {
  const terminal = openTerminal([process.execPath, launcher(), ...args], { cwd: w.workspace, env: w.env });
  onTestFinished(terminal.kill);
  return terminal;
}

/** A session whose only turn a person stopped with Esc, before they left. */
async function stopped() {
  const w = await world({ script: [hang, 'Pears.'] });
  const t = start(w);
  await t.idle();
  await t.send('Mend the fence');
  await w.untilRequests(1);
  t.type(KEYS.escape);
  await t.sees('Interrupted.');
  await t.idle();
  t.type(ctrl('d'));
  await t.exited;
  return w;
}

async function expectNewTurn(w) {
  const runs = async () => (await w.cli(['runs', 'list', '--json'])).json.runs;
  // The answer is shown before it is judged.
  await expect
    .poll(async () => (await runs()).map(({ goal, status }) => [goal, status]))
    .toEqual([
      ['Name a fruit', 'answered'],
      ['Mend the fence', 'cancelled'],
    ]);
  const [second, first] = await runs();
  expect(second.sessionId).toBe(first.sessionId);
  expect(w.requests).toHaveLength(2);
  expect(w.requests[1].said.join()).toMatch(/Name a fruit.*"Mend the fence", was stopped/s);
}

test.for([
  ['the terminal interface', []],
  ['plain lines', ['chat']],
])('in %s, a message after --resume is sent, and the stopped work stays stopped', async ([, command]) => {
  const w = await stopped();
  const t = start(w, ...command, '--resume', 'last');
  await t.sees('The last turn is unfinished');
  t.type(`Name a fruit${KEYS.enter}`);
  await t.sees('Pears.');
  await expectNewTurn(w);
});

test('in an editor, a message to a loaded session is sent, and the stopped work stays stopped', async () => {
  const w = await stopped();
  const [{ sessionId }] = (await w.cli(['runs', 'list', '--json'])).json.runs;
  const session = await (await editorOn(w)).load(sessionId);
  expect(await session.prompt('Name a fruit')).toBe('end_turn');
  await expectNewTurn(w);
});

test('what is typed at the list of modes chooses among them', async () => {
  const t = start(await world());
  await t.idle();
  await t.send('/mode');
  await t.sees('Which mode?');
  t.type(`plan${KEYS.enter}`);
  await t.sees('The next turns are in plan mode.');
});
