// Ten small goals over a real folder, the installed `commander` package, each through the command line.
//   node bench/local-goals.js [MODEL]
import { spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { root } from '../scripts/stamps.js';

const model = process.argv[2] ?? 'local/auto';
const workspace = mkdtempSync(join(tmpdir(), 'heddle-goals-'));
cpSync(join(root, 'node_modules/commander'), workspace, { recursive: true });
const read = (path) => readFileSync(join(workspace, path), 'utf8');
const says =
  (...words) =>
  (answer) =>
    words.every((word) => answer.includes(word));
const holds = (path, text) => () => {
  try {
    return read(path).includes(text);
  } catch {
    return false;
  }
};

const GOALS = [
  ['What version does package.json give?', says(JSON.parse(read('package.json')).version)],
  ['Who is the author in package.json?', says('Holowaychuk')],
  ['In which year was the copyright in LICENSE claimed?', says('2011')],
  ['Which files are in the lib folder?', says('argument.js', 'help.js', 'suggestSimilar.js')],
  ['Which classes does lib/error.js define?', says('CommanderError', 'InvalidArgumentError')],
  ['What is the value of maxDistance in lib/suggestSimilar.js?', (answer) => /\b3\b/.test(answer)],
  ['Which file defines the function editDistance?', says('suggestSimilar')],
  ['Which version of Node does this package need?', says(/\d+/.exec(JSON.parse(read('package.json')).engines.node)[0])],
  ['Create a file NOTES.txt that says: reviewed today', holds('NOTES.txt', 'reviewed today')],
  [
    'In lib/suggestSimilar.js, change maxDistance from 3 to 4.',
    () =>
      holds('lib/suggestSimilar.js', 'maxDistance = 4')() && holds('lib/suggestSimilar.js', 'function editDistance')(),
  ],
];

let right = 0;
for (const [goal, isRight] of GOALS) {
  const started = Date.now();
  const args = [
    join(root, 'bin/heddle.js'),
    'run',
    goal,
    '--json',
    '--no-verify',
    '--max-steps',
    '8',
    '--model',
    model,
  ];
  const { stdout } = spawnSync(process.execPath, args, { cwd: workspace, encoding: 'utf8', timeout: 180_000 });
  const events = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const { answer = '', stop } = events.at(-1);
  const tools = events.filter(({ type }) => type === 'tool.started').map(({ name }) => name);
  // A right answer with no tool behind it is a guess.
  const passed = tools.length > 0 && isRight(answer);
  right += Number(passed);
  console.log(
    JSON.stringify({
      passed,
      seconds: Math.round((Date.now() - started) / 1000),
      goal,
      stop,
      tools,
      answer: answer.slice(0, 160),
    }),
  );
}
console.log(`${right} of ${GOALS.length} right`);
rmSync(workspace, { recursive: true });
