import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { type Container, unusable } from './container-find.ts';
import { inShell, WATCHDOG } from './container-scripts.ts';

export interface Watchdog {
  /** Its process id in the container. */
  readonly pid: string;
  isAlive(): boolean;
  /** Whether the request succeeded, or nothing if the watchdog ended or hung without an answer. */
  ask(verb: 'busy' | 'working' | 'interrupt' | 'end', subject: string): Promise<boolean | undefined>;
  /** Ends every process that has the run's tag, and then the watchdog. */
  close(): Promise<void>;
}

/** A paused container or a stuck engine never answers. */
const PATIENCE_MS = 20_000;

/** Podman looks for its detach keys even in piped data, unless they are turned off. */
export const EXEC = ['exec', '--interactive', '--detach-keys='];

export async function startWatchdog(container: Container, runTag: string): Promise<Watchdog> {
  const { client, env, id, name } = container;
  // Detached, so that a signal to Heddle's process group leaves the client to pass on the end of its input.
  const child = spawn(client, [...EXEC, ...inShell(id, WATCHDOG, 'heddle-watchdog'), runTag], {
    env,
    detached: true,
  });
  const waiting: ((line?: string) => void)[] = [];
  let alive = true;
  let complaint = '';
  child.stdin.on('error', () => {});
  child.stderr.on('data', (data) => (complaint += data));
  child.on('error', (error) => (complaint += error.message));
  child.on('close', () => {
    alive = false;
    for (const answer of waiting.splice(0)) answer();
  });
  createInterface({ input: child.stdout }).on('line', (line) => waiting.shift()?.(line));

  async function nextLine(): Promise<string | undefined> {
    if (!alive) return undefined;
    const timer = setTimeout(() => child.kill('SIGKILL'), PATIENCE_MS);
    const line = await new Promise<string | undefined>((resolve) => waiting.push(resolve));
    clearTimeout(timer);
    return line;
  }
  async function close() {
    child.stdin.end();
    while (alive) await nextLine();
  }

  const pid = await nextLine();
  if (!pid || !/^\d+$/.test(pid)) {
    await close();
    const cause = `${pid ?? ''} ${complaint}`.trim() || 'no answer';
    throw unusable(
      `A shell could not be started in the container "${name}" (${cause}). It must be running, with /bin/sh and /proc.`,
    );
  }
  return {
    pid,
    isAlive: () => alive,
    async ask(verb, subject) {
      child.stdin.write(`${verb} ${subject}\n`);
      const line = await nextLine();
      return line === undefined ? undefined : line === '0';
    },
    close,
  };
}
