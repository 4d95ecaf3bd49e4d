// The grep tool against bare ripgrep, and code_map with a cold and a warm cache.
//   node bench/search.js DIR PATTERN NAME
// PATTERN needs few matches, or the tool stops early and ripgrep does not.
import { execFile } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { rgPath } from '@vscode/ripgrep';
import { open } from 'heddle';

const ROUNDS = 21;
const [folder, pattern, name] = process.argv.slice(2);
if (!name) {
  console.error('Usage: node bench/search.js DIR PATTERN NAME');
  process.exit(2);
}
const workspace = realpathSync(folder);

async function ripgrep(...args) {
  const flags = ['--no-config', '--hidden', '--glob=!.git', ...args, '.'];
  const { stdout } = await promisify(execFile)(rgPath, flags, { cwd: workspace, maxBuffer: 2 ** 28 });
  return stdout.split('\n').length - 1;
}

async function timed(work) {
  const start = performance.now();
  const value = await work();
  return { value, ms: performance.now() - start };
}

/** The median time of each job. They take turns, so that a busy machine slows them alike. */
async function medians(...jobs) {
  const times = jobs.map(() => []);
  for (let round = 0; round < ROUNDS; round++)
    for (const [i, job] of jobs.entries()) times[i].push((await timed(job)).ms);
  return times.map((list) => list.sort((a, b) => a - b)[ROUNDS >> 1]);
}

async function withEmptyHome(measure) {
  const home = mkdtempSync(join(tmpdir(), 'heddle-search-'));
  const heddle = await open({ workspace, home, config: {} });
  try {
    await measure(async (tool, input) => {
      const outcome = await heddle.invoke(tool, input);
      if (outcome.kind !== 'produced') throw new Error(outcome.reason);
      return outcome.value;
    });
  } finally {
    await heddle.close();
    rmSync(home, { recursive: true });
  }
}

const ms = (time) => `${time.toFixed(0)} ms`;

console.log(`${await ripgrep('--files')} files; medians of ${ROUNDS}`);
await withEmptyHome(async (use) => {
  const tool = () => use('grep', { pattern });
  const bare = () => ripgrep('--line-number', '--smart-case', `--regexp=${pattern}`);
  const [{ total }, lines] = [await tool(), await bare()];
  if (total !== lines) throw new Error(`grep counted ${total} lines and ripgrep ${lines}. Use a rarer pattern.`);
  const [ours, theirs] = await medians(tool, bare);
  console.log(`grep, ${total} matches: ${ms(ours)}, ripgrep ${ms(theirs)}, ${(ours / theirs).toFixed(2)}x`);
});
for (const find of ['definitions', 'uses']) {
  await withEmptyHome(async (use) => {
    const lookUp = () => use('code_map', { find, name });
    const cold = await timed(lookUp);
    const [warm] = await medians(lookUp);
    const { entries, parsed } = cold.value;
    console.log(`code_map, ${entries.length} ${find}: cold ${ms(cold.ms)} (${parsed} files parsed), warm ${ms(warm)}`);
  });
}
