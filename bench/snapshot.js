// A snapshot of a git checkout beside `git status`. The tree is left as it was.
//   node bench/snapshot.js DIR
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { defineCommand, definePack, open, produced } from 'heddle';
import * as z from 'zod';
import { call, startModel } from '../test/support/model-server.js';

const ROUNDS = 15;
const [workspace] = process.argv.slice(2);
const home = mkdtempSync(join(tmpdir(), 'heddle-snapshot-'));
const times = { before: [], after: [], git: [] };
let since;

function lap(name) {
  const now = performance.now();
  if (name) times[name].push(now - since);
  since = now;
}

// It may write anywhere, so the whole tree is scanned before it and after it.
const idle = defineCommand({
  name: 'idle',
  description: 'Does nothing.',
  permissions: ['write'],
  surfaces: ['model'],
  input: z.object({}),
  run: () => produced(lap('before') ?? 'ok'),
});
const model = await startModel(({ results }) => {
  lap();
  execFileSync('git', ['status', '--porcelain'], { cwd: workspace });
  lap('git');
  return results.length <= ROUNDS ? call('idle', {}) : 'done';
});
const config = { models: { default: 'compatible/scripted' }, providers: { compatible: { base_url: model.url } } };
const heddle = await open({ workspace, home, config, packs: [definePack({ name: 'bench', commands: [idle] })] });
const onEvent = ({ type, outcome, observation }) => {
  if (outcome === 'failed') throw new Error(observation);
  if (type.startsWith('tool.')) lap(type === 'tool.finished' && 'after');
};

const firsts = [];
for (let run = 0; run < 2; run++) {
  for (const list of Object.values(times)) list.length = 0;
  const { cause } = await heddle.run('go', { onEvent });
  if (cause) throw new Error(cause.message);
  firsts.push(Math.round(times.before[0]));
}
const median = (list) => Math.round(list.slice(1).sort((a, b) => a - b)[list.length >> 1]);
const warmMs = Math.max(median(times.before), median(times.after));
const gitStatusMs = median(times.git);
console.log(
  JSON.stringify({
    coldMs: firsts[0],
    firstOfLaterRunMs: firsts[1],
    warmMs,
    gitStatusMs,
    ratio: Number((warmMs / gitStatusMs).toFixed(2)),
  }),
);
await heddle.close();
model.close();
rmSync(home, { recursive: true });
