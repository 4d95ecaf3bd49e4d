// A thread of the worker's process, so that it keeps watch while a reader spins.
import { writeSync } from 'node:fs';
import { Socket } from 'node:net';
import { workerData } from 'node:worker_threads';
import { LIFELINE } from './protocol.ts';

const maxBytes: number = workerData;

// The whole group, which holds whatever a reader started.
const die = () => process.kill(process.platform === 'win32' ? process.pid : -process.pid, 'SIGKILL');

new Socket({ fd: LIFELINE, writable: false }).on('error', die).on('close', die).resume();

setInterval(() => {
  if (process.memoryUsage.rss() <= maxBytes) return;
  try {
    writeSync(LIFELINE, 'memory');
  } finally {
    die();
  }
}, 20);
