import { spawn } from 'node:child_process';
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';
import { findNode } from './find-node.js';

function giveUp(error) {
  process.stderr.write(`${error.message}\n`);
  process.exit(2);
}

/** Runs Heddle on a newer Node. Signals go through to it, and its exit code comes back. */
export function handOver() {
  try {
    const launcher = fileURLToPath(new URL('./heddle.js', import.meta.url));
    const child = spawn(findNode(), [launcher, ...process.argv.slice(2)], {
      stdio: ['inherit', 'inherit', 'inherit', 'ipc'],
      env: { ...process.env, HEDDLE_LAUNCHER: String(process.pid) },
    });
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
    child.on('error', giveUp);
    child.on('exit', (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
  } catch (error) {
    giveUp(error);
  }
}
