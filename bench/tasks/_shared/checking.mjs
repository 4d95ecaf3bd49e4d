// The work under test always runs in a child process with a time limit. So code that exits early cannot pass, and
// code that hangs fails, where a checker that hung with it would have measured nothing.
import { spawnSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';

const MOST_MS = 10_000;

export function demand(holds, complaint) {
  if (holds) return;
  console.log(complaint);
  process.exit(1);
}

export const same = (actual, expected, what) =>
  demand(
    isDeepStrictEqual(actual, expected),
    `${what}: expected ${JSON.stringify(expected)}, got ${JSON.stringify(actual)}`,
  );

export const answer = () => readFileSync(0, 'utf8');

/** Of some rival answers, the one that a text gives first. */
export const firstOf = (text, rivals) =>
  new RegExp(`(?<!\\w)(${rivals.join('|')})(?![a-z\\d])`, 'i').exec(text)?.[1].toLowerCase();

export function read(path) {
  demand(statSync(path, { throwIfNoEntry: false })?.isFile(), `There is no file ${path}.`);
  return readFileSync(path, 'utf8').replaceAll('\r\n', '\n');
}

/** The lines of a file that are not blank, trimmed. */
export const lines = (path) =>
  read(path)
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean);

function parse(text, what) {
  try {
    return JSON.parse(text);
  } catch {
    return demand(false, `${what} is not JSON: ${text.slice(0, 200)}`);
  }
}

export const json = (path) => parse(read(path), path);

export function run(program, args, input = '') {
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    input,
    encoding: 'utf8',
    timeout: MOST_MS,
    killSignal: 'SIGKILL',
  });
  if (error?.code === 'ENOENT') {
    console.log(`${program} is not installed.`);
    process.exit(2);
  }
  demand(error?.code !== 'ETIMEDOUT', `It had not ended after ${MOST_MS / 1000} s.`);
  return { status, stdout, stderr };
}

function printedBy(program, args) {
  const { status, stdout, stderr } = run(program, args);
  demand(status === 0, stderr);
  return parse(stdout.trim().split('\n').at(-1), 'The result');
}

/** What `use` gives for a module's exports. It runs in another process, so it can use nothing around it. */
export const callJs = (path, use) =>
  printedBy('node', [
    '--input-type=module',
    '-e',
    `const result = await (${use})(await import('./${path}')); console.log('\\n' + JSON.stringify(result));`,
  ]);

/** The value of a Python expression, after some statements. */
export const callPython = (statements, expression) =>
  printedBy('python3', ['-B', '-c', `import json\n${statements}\nprint('\\n' + json.dumps(${expression}))`]);
