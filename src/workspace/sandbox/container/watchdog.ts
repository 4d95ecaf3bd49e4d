import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { type Container, unusable } from './find.ts';
import { EXEC, inShell, WATCHDOG } from './scripts.ts';

export type Watchdog = Awaited<ReturnType<typeof startWatchdog>>;

/** A paused container or a stuck engine never answers. */
const ANSWER_TIMEOUT_MS = 20_000;

/** Starts the shell that finds and ends the run's processes in the container, even if Heddle is killed. */
export async function startWatchdog(container: Container, runTag: string) {
  const { client, env, id, name } = container;
  // Detached, so that a signal to Heddle's process group leaves the client to pass on the end of its input.
  const child = spawn(client, [...EXEC, ...inShell(id, WATCHDOG, 'heddle-watchdog'), runTag], {
    env,
    detached: true,
  });
  const waiting: ((line?: string) => void)[] = [];
  let alive = true;
  let errorText = '';
  child.stdin.on('error', () => {});
  child.stderr.on('data', (data) => (errorText += data));
  child.on('error', (error) => (errorText += error.message));
  child.on('close', () => {
    alive = false;
    for (const answer of waiting.splice(0)) answer();
  });
  createInterface({ input: child.stdout }).on('line', (line) => waiting.shift()?.(line));

  async function nextLine(): Promise<string | undefined> {
    if (!alive) return undefined;
    const timer = setTimeout(() => child.kill('SIGKILL'), ANSWER_TIMEOUT_MS);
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
    const cause = `${pid ?? ''} ${errorText}`.trim() || 'no answer';
    throw unusable(
      `A shell could not be started in the container "${name}" (${cause}). It must be running, with /bin/sh and /proc.`,
    );
  }
  return {
    /** Its process id in the container. */
    pid,
    isAlive: () => alive,
    /** Whether the request succeeded, or nothing if the watchdog ended or hung without an answer. */
    async ask(verb: 'busy' | 'working' | 'interrupt' | 'end', subject: string) {
      child.stdin.write(`${verb} ${subject}\n`);
      const line = await nextLine();
      return line === undefined ? undefined : line === '0';
    },
    /** Ends every process that has the run's tag, and then the watchdog. */
    close,
  };
}
