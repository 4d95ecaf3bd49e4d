// Installs and builds a clone, each only if it is out of date. Runs on Node 20, and keeps stdout free.
// With --no-build it only installs, since the tests build what they need.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ALL_PARTS, digestOf, isStale, root } from './stamps.js';

function step(label, command, args, options) {
  process.stderr.write(`${label}…\n`);
  const { status } = spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2], ...options });
  if (status !== 0) process.exit(status ?? 1);
}

const installed = join(root, 'node_modules/.heddle-installed');
const lock = digestOf(['package-lock.json']);
if (!existsSync(installed) || readFileSync(installed, 'utf8') !== lock) {
  const flags = ['--include=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  step('Installing and building', 'npm', ['ci', ...flags], { shell: process.platform === 'win32' });
  writeFileSync(installed, lock);
}
if (!process.argv.includes('--no-build') && ALL_PARTS.some(isStale))
  step('Building', process.execPath, ['scripts/build.js', ...ALL_PARTS]);
