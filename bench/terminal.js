// How soon the prompt is ready, and how soon a key is echoed in a long session while a reply streams.
//   node bench/terminal.js [PATH_TO_PI]
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { launcher } from '../test/support/build.js';
import { sse, startModel } from '../test/support/model-server.js';
import { ctrl, openTerminal } from '../test/support/terminal.js';

const [pi] = process.argv.slice(2);
const ROUNDS = 9;
const TURNS = 500;
const KEYS = 400;
const DELTA_MS = 5;

const folder = realpathSync(mkdtempSync(join(tmpdir(), 'heddle-terminal-')));
const cwd = join(folder, 'workspace');
mkdirSync(cwd);

const REPLY =
  'Here is **what** I found in `src/a.ts`, which is a line of some length:\n\n```ts\nconst a = f(1); // so\n```\n\n';
let isEndless = false;
let deltas = 0;
const model = await startModel(() => {
  model.requests.length = 0;
  if (!isEndless) return REPLY;
  return {
    async raw(response) {
      while (isEndless)
        for (const content of REPLY.match(/.{1,5}/gs)) {
          response.write(sse([{ id: 'c', choices: [{ index: 0, delta: { content } }] }]));
          deltas++;
          await sleep(DELTA_MS);
        }
    },
  };
});
const env = {
  PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
  HOME: join(folder, 'user'),
  HEDDLE_MODEL: 'compatible/scripted',
  HEDDLE_BASE_URL: `${model.url}/v1`,
  HEDDLE_VERIFY: '0',
  // Or else pi would look for updates and download tools.
  PI_OFFLINE: '1',
};
const open = (program) => openTerminal([process.execPath, ...program], { cwd, env, columns: 120, rows: 40 });

/** The time at which the program writes this. */
function written({ child }, text) {
  const { promise, resolve } = Promise.withResolvers();
  const listener = child.onData((data) => data.includes(text) && resolve(performance.now()));
  return promise.finally(() => listener.dispose());
}

/** Until a key shows in the editor. It is typed once the program has asked for raw input, so it is no echo of the terminal's. */
async function readyMs(program) {
  const began = performance.now();
  const terminal = open(program);
  await written(terminal, '\x1b[?2004h');
  const echoed = written(terminal, '§');
  terminal.type('§');
  const ms = (await echoed) - began;
  terminal.kill();
  await terminal.exited;
  return ms;
}

const at = (values, share) =>
  Number(values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)].toFixed(1));

const programs = { heddle: [launcher()], ...(pi && { pi: [realpathSync(pi)] }) };
const ready = Object.fromEntries(Object.keys(programs).map((name) => [name, []]));
// The first round fills the caches.
for (let round = 0; round <= ROUNDS; round++)
  for (const [name, program] of Object.entries(programs)) ready[name].push(await readyMs(program));

const terminal = open([launcher()]);
await terminal.idle();
for (let turn = 0; turn < TURNS; turn++) {
  const answered = written(terminal, 'found').then(() => terminal.idle());
  terminal.type(`Message number ${turn}\r`);
  await answered;
}
isEndless = true;
terminal.type('Go on for ever\r');
await written(terminal, 'found');
const echoes = [];
const began = performance.now();
for (let key = 0; key < KEYS; key++) {
  // Each is another letter, so that a frame which only repeats the draft does not count.
  const letter = String.fromCodePoint(0x430 + (key % 32));
  const echoed = written(terminal, letter);
  const typedAt = performance.now();
  terminal.type(letter);
  echoes.push((await echoed) - typedAt);
  if (key % 32 === 31) terminal.type(ctrl('u'));
  await sleep(20 + (key % 13));
}
const deltasASecond = Math.round(deltas / ((performance.now() - began) / 1000));
isEndless = false;
terminal.kill();

console.log(
  JSON.stringify({
    readyMs: Object.fromEntries(Object.entries(ready).map(([name, times]) => [name, at(times.slice(1), 0.5)])),
    echoMs: { messages: 2 * TURNS, deltasASecond, median: at(echoes, 0.5), p99: at(echoes, 0.99), most: at(echoes, 1) },
  }),
);
model.close();
await terminal.exited;
rmSync(folder, { recursive: true });
