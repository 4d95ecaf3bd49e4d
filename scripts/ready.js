// Installs and builds a clone, each only if it is out of date. Runs on Node 20, and keeps stdout free.
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { buildStamp, installStamp, isCurrent, lockDigest, root, sourceDigest } from './stamps.js';

function step(label, command, args, options) {
  process.stderr.write(`${label}…\n`);
  const { status } = spawnSync(command, args, { cwd: root, stdio: ['ignore', 2, 2], ...options });
  if (status !== 0) process.exit(status ?? 1);
}

if (!isCurrent(installStamp, lockDigest())) {
  const flags = ['--include=dev', '--no-audit', '--no-fund', '--loglevel=error'];
  step('Installing and building', 'npm', ['ci', ...flags], { shell: process.platform === 'win32' });
  writeFileSync(installStamp, lockDigest());
}
if (!isCurrent(buildStamp, sourceDigest())) step('Building', process.execPath, ['scripts/build.js']);
