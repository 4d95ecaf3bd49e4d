// Kills real runs at random moments, and checks that none loses a step or repeats a side effect.
//   node bench/kills.js [KILLS] [SEED]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { killAtRandom } from '../test/support/kills.js';

const [kills = 1000, seed = 2] = process.argv.slice(2).map(Number);
const folder = mkdtempSync(join(tmpdir(), 'heddle-kills-'));
console.log(JSON.stringify({ seed, ...(await killAtRandom({ kills, seed, folder })) }));
rmSync(folder, { recursive: true });
