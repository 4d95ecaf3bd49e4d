import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  act,
  FORM,
  isServing,
  loadScreen,
  openForm,
  requiresDesktop,
  untilFile,
  usersScreen,
} from '../../../support/desktop.js';
import { call, hang } from '../../../support/model-server.js';
import { picturesIn } from '../../../support/sent-pictures.js';
import { sh, stepping } from '../../../support/steps.js';
import { put, requiresSandbox, tempFolder, world } from '../../../support/world.js';

const TEXT = `-n "double" 'single' $(touch ran) \`id\` \\n <a|b>\nПривет, Ёж! 你好，世界 é É ß € 😀\tend`;
const soon = (read) => expect.poll(read, { timeout: 15_000 });
const save = [act('click', { text: 'Save draft' }), untilFile('saved')];
const said = (w) => JSON.stringify(w.requests.at(-1));
const letters = (from, count) => String.fromCodePoint(...Array.from({ length: count }, (_, index) => from + index));

test.for([
  ['in the sandbox', []],
  ['with the network', ['--sandbox-network']],
  ['with no sandbox', ['--sandbox', 'none']],
])("%s, a program gets exactly the typed text, and the user's screen no client", async ([, flags], t) => {
  requiresDesktop(t);
  requiresSandbox(t);
  const user = await usersScreen();
  const w = await stepping(
    [
      sh('echo "[$DISPLAY$WAYLAND_DISPLAY]"; xdotool key a 2>/dev/null || true'),
      ...openForm,
      sh('echo $DISPLAY; xdotool key Caps_Lock keydown ctrl; XAUTHORITY=/dev/null xdotool key a'),
      loadScreen,
      act('type', { text: TEXT }),
      ...save,
    ],
    {
      files: { ...FORM, 'heddle.toml': '[sandbox]\nenv = ["DISPLAY"]' },
      env: { DISPLAY: user.DISPLAY, WAYLAND_DISPLAY: 'wayland-7' },
    },
  );
  expect((await w.run('--trust', ...flags)).result.stop).toBe('answered');
  expect(w.read('saved')).toBe(TEXT);
  expect(w.has('ran')).toBe(false);
  const [before, , , probe] = w.results();
  expect(before).toBe('[]');
  expect(probe).toContain('Authorization required');
  expect(isServing(probe.split('\n')[0])).toBe(false);
  expect(user.clients()).toBe(0);
  spawnSync('xdotool', ['getdisplaygeometry'], { env: { PATH: process.env.PATH, DISPLAY: user.DISPLAY } });
  await soon(user.clients).toBe(1);
});

test('the mouse and the keys reach a program, even one that is busy, and a bad action says what is valid', async (t) => {
  requiresDesktop(t);
  const [first, second] = [letters(0x4e00, 200), letters(0x5e00, 60)];
  const bad = [
    [act('hover', { x: 1, y: 1 }), 'double_click'],
    [act('click', { x: 1280, y: 5 }), 'x goes from 0 to 1279, and y from 0 to 799'],
    [act('click', { x: 5 }), 'needs both'],
    [act('click'), 'needs x and y, or the text'],
    [act('click', { text: 'Remove' }), /2 times, at 7\d\d,1\d\d; 7\d\d,2\d\d/],
    [act('key', { text: 'a ctrl+exec' }), /"exec" is not a key.*Page_Down/],
    [act('scroll', { text: 'sideways' }), 'up, down, left, right'],
    [act('drag', { x: 1, y: 1 }), 'toX and toY'],
    [act('type', { text: 'a\x1b' }), 'cannot be typed'],
    [act('type', { text: letters(0x4e00, 201) }), 'at most 200'],
    [act('type', { text: 'a'.repeat(4001) }), '4000'],
  ];
  const w = await stepping(
    [
      ...openForm,
      loadScreen,
      ...bad.map(([step]) => step),
      act('click', { text: 'Remove', x: 700, y: 240 }),
      act('right_click', { x: 10, y: 410 }),
      act('scroll', { x: 20, y: 420, amount: 2 }),
      act('drag', { x: 30, y: 430, toX: 300, toY: 600 }),
      act('double_click', { x: 40, y: 440 }),
      act('type', { x: 50, y: 50, text: 'gone\r\n' }),
      act('key', { text: 'Ctrl+/ backspace A + Enter F5' }),
      act('type', { text: first }),
      act('click', { text: 'Save draft' }),
      untilFile('saved'),
      act('type', { text: second }),
      sh('rm saved'),
      ...save,
    ],
    // An agent that is not to see has the screen's own pixels.
    { files: FORM, env: { HEDDLE_MODEL_VISION: 'compatible/other' } },
  );
  await w.run();
  for (const [index, [, message]] of bad.entries()) expect(w.results()[index + 3]).toMatch(message);
  expect(w.read('saved')).toBe(`A+\n${first}${second}`);
  expect(w.read('log')).toContain(
    'remove 250\nButton-3 10,410\nButton-5 20,420\nButton-5 20,420\nB1-ButtonRelease 300,600\nB1-ButtonRelease 40,440\nDouble-1 40,440\n',
  );
});

test('an agent that can see is shown the screen after an action, and its points are those of the picture', async (t) => {
  requiresDesktop(t);
  const zoom = call('look', { region: { x: 0, y: 384, width: 96, height: 96 } });
  const w = await stepping([...openForm, loadScreen, act('right_click', { x: 480, y: 576 }), call('look', {}), zoom], {
    files: FORM,
  });
  await w.run();
  expect(w.read('log')).toBe('Button-3 500,600\n');
  const sizes = (await picturesIn(w.requests.at(-1))).map(({ width, height }) => `${width}x${height}`);
  expect(sizes).toEqual(['1228x768', '1228x768', '404x400']);
});

test('no server starts until a program wants one, and one that dies is replaced', async (t) => {
  requiresDesktop(t);
  requiresSandbox(t);
  const size = 'xdotool getdisplaygeometry';
  const python = call('python', { code: `import os; os.system("${size}")` });
  const w = await stepping([
    call('load_tools', { group: 'python' }),
    call('python', { code: '1' }),
    sh('sleep 600', { background: true }),
    sh('pgrep -cx Xvfb'),
    sh(size),
    sh(size),
    python,
    // The sandbox shows only its own processes.
    sh('pid=$(pgrep -x Xvfb); kill -9 $pid; while kill -0 $pid; do sleep 0.05; done; sleep 0.2'),
    sh(size),
  ]);
  await w.run();
  const [, , , count, refused, started, fromPython, , again] = w.results();
  expect(count).toMatch(/^0/);
  expect(refused).toContain('The private desktop has now started');
  for (const result of [started, fromPython, again]) expect(result).toContain('1280 800');
  expect(said(w)).toContain('The desktop had ended, and was started again');
});

test('a terminal runs on the desktop, with a granted network too, and a restarted sandbox gets a new desktop', async (t) => {
  requiresDesktop(t);
  requiresSandbox(t);
  const user = await usersScreen();
  const w = await stepping(
    [
      sh('xterm -e "head -1 > line"', { background: true, network: true }),
      sh('until xdotool getactivewindow; do sleep 0.05; done', { background: true }),
      call('job', { id: 2, waitSeconds: 30 }),
      loadScreen,
      act('type', { text: 'hello\n' }),
      untilFile('line'),
      sh('xdotool getdisplaygeometry', { unsandboxed: true }),
      (w) => put(join(w.workspace, 'heddle.toml'), ''),
      act('key', { text: 'a' }),
    ],
    { env: { DISPLAY: user.DISPLAY } },
  );
  await w.run('--allow', 'shell');
  expect(w.read('line')).toBe('hello\n');
  expect(w.results().at(-2)).toContain("No command gets the user's screen");
  expect(w.results().at(-1)).toMatch(/^Pressed a\.\n\[Picture: The screen/);
  expect(said(w)).toContain('The desktop had ended');
  expect(user.clients()).toBe(0);
});

test('an exercise can use the desktop before anything has started it', async (t) => {
  requiresDesktop(t);
  const steps = [{ run: 'xdotool getdisplaygeometry | grep 1280' }];
  const w = await stepping([call('load_tools', { group: 'exercise' }), call('exercise', { name: 'size', steps })]);
  await w.run();
  expect(w.results().at(-1)).toMatch(/passed/i);
  expect(w.results().at(-1)).not.toMatch(/fail/i);
});

test("an idle desktop does not make the user's edit the run's", async (t) => {
  requiresDesktop(t);
  const w = await stepping([
    loadScreen,
    act('key', { text: 'a' }),
    (w) => put(join(w.workspace, 'mine'), 'mine'),
    sh('echo x > theirs'),
  ]);
  expect((await w.run()).result.files).toEqual(['theirs']);
});

test.for([
  ['SIGINT', 'auto'],
  ['SIGKILL', 'auto'],
  ['SIGKILL', 'none'],
])('after %s with --sandbox %s no server is left, and a resumed run is told', async ([signal, sandbox], t) => {
  requiresDesktop(t);
  requiresSandbox(t);
  const steps = [sh('xclock &'), loadScreen, act('key', { text: 'a' }), sh('echo $DISPLAY $XAUTHORITY'), hang];
  const w = await stepping(steps);
  const { child, done } = w.spawn(['run', 'the goal', '--sandbox', sandbox]);
  await w.untilRequests(steps.length);
  const [display, cookie] = w.results().at(-1).split(' ');
  expect(isServing(display)).toBe(true);
  child.kill(signal);
  await done;
  await soon(() => isServing(display) || existsSync(cookie)).toBe(false);
  await w.resume();
  expect(said(w)).toContain('The desktop was reset');
  expect(said(w)).toContain('Your background jobs have ended');
});

test('doctor names each missing program, and the tools are not offered', async () => {
  const bin = join(tempFolder(), 'bin');
  mkdirSync(bin);
  symlinkSync('/bin/sh', join(bin, 'sh'));
  const w = await world({ env: { PATH: bin, HEDDLE_SANDBOX: 'none' } });
  expect((await w.cli(['doctor'])).stdout).toMatch(
    /missing +desktop +It lacks Xvfb, xdotool, xwd, xkbcomp, openbox.*apt-get install xvfb xdotool x11-apps x11-xkb-utils openbox/,
  );
  await w.run();
  expect(said(w)).not.toContain('private desktop');
});
