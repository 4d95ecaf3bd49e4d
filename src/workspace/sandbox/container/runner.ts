import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { messageOf } from '../../../kernel/index.ts';
import type { Runner, RunnerProcess, SpawnOptions } from '../../runner.ts';
import type { Env } from '../environment.ts';
import { connectThrough } from './connect.ts';
import { type Exec, exec } from './exec.ts';
import { type Container, findContainer, unusable } from './find.ts';
import { startWatchdog, type Watchdog } from './watchdog.ts';

interface Session {
  readonly container: Container;
  readonly watchdog: Watchdog;
}

/** How long a client may take to pass on the last output of a program that has been ended. */
const DRAIN_MS = 2000;

async function drain(client: Exec): Promise<void> {
  const timer = setTimeout(client.abandon, DRAIN_MS);
  await client.closed;
  clearTimeout(timer);
}

/** Runs commands in a Docker or Podman container that the user has started, with the workspace mounted in it. */
export function containerRunner(options: {
  name: string;
  workspace: string;
  /** The host's environment. It is for the docker or podman client alone. */
  env: Env;
  /** Set for every process in the container. */
  commandEnv: Readonly<Record<string, string>>;
}): Runner {
  const { name, workspace, env, commandEnv } = options;
  // The run is in the variable's name, so that a Heddle started in the container adds its tag and keeps this one.
  const runTag = `HEDDLE_RUN_${randomBytes(8).toString('hex')}=`;
  const clients = new Set<Exec>();
  /** The tags of the commands that may still have a process. */
  const active = new Set<string>();
  const residents = new Set<string>();
  let count = 0;
  let latest: Promise<Session | undefined> = Promise.resolve(undefined);
  let knownProblem: string | undefined;
  let stopping: Promise<void> | undefined;

  /** A command can kill the watchdog and a user can restart the container, so a dead one is replaced. */
  function open(): Promise<Session> {
    const next = latest.then(async (session) => {
      if (session?.watchdog.isAlive()) return session;
      const container = await findContainer(name, workspace, env);
      return { container, watchdog: await startWatchdog(container, runTag) };
    });
    latest = next.then(
      (session) => {
        knownProblem = undefined;
        return session;
      },
      (error) => {
        knownProblem = messageOf(error);
        return undefined;
      },
    );
    return next;
  }

  function refuseIfStopped() {
    if (stopping) throw unusable(`This run has finished with the container "${name}". Start a new run.`);
  }

  async function ask(...request: Parameters<Watchdog['ask']>): Promise<boolean | undefined> {
    // Once stopping has begun, only its own request may start a watchdog: nothing would close a later one.
    const attempt = async () => {
      if (stopping && request[1] !== runTag) return undefined;
      const session = await open().catch(() => undefined);
      return session?.watchdog.ask(...request);
    };
    return (await attempt()) ?? attempt();
  }

  async function launch(spawn: SpawnOptions, changesFiles: boolean): Promise<RunnerProcess> {
    refuseIfStopped();
    const { container, watchdog } = await open();
    refuseIfStopped();
    // The last character keeps one tag from being the start of another.
    const tag = `${runTag}${++count}_`;
    const client = await exec(
      container,
      { ...spawn, cwd: resolve(workspace, spawn.cwd ?? '.'), env: { ...commandEnv, ...spawn.env } },
      { tag, watchdog: watchdog.pid },
    );
    clients.add(client);
    void client.closed.then(() => clients.delete(client));
    if (changesFiles) active.add(tag);
    let running = true;
    let gone = false;
    const exited = client.ended.then(({ code, mayHaveLeftSome }) => {
      running = false;
      gone = !mayHaveLeftSome;
      if (gone) active.delete(tag);
      return code;
    });
    // Until it has started there is no process for a signal to find.
    const pid = await client.started;
    if (spawn.resident) residents.add(tag);
    void exited.then(() => residents.delete(tag));
    return {
      exited,
      write: client.write,
      endInput: client.endInput,
      interrupt() {
        if (running && pid) void ask('interrupt', String(pid));
      },
      async kill() {
        if (gone) return;
        await ask('end', tag);
        await drain(client);
      },
    };
  }

  async function stop(): Promise<void> {
    // Closing alone would do nothing if the watchdog has just died.
    if (active.size > 0) await ask('end', runTag);
    await (await latest)?.watchdog.close();
    await Promise.all([...clients].map(drain));
    active.clear();
  }

  return {
    kind: 'container',
    hasNetwork: true,
    async problem({ start }) {
      return start && !stopping ? open().then(() => undefined, messageOf) : knownProblem;
    },
    spawn: (spawn) => launch(spawn, true),
    connect: (port) => connectThrough((spawn) => launch(spawn, false), name, port),
    async isBusy() {
      for (const tag of active) {
        const busy = await (residents.has(tag) ? ask('working', tag) : ask('busy', tag));
        if (busy ?? !knownProblem) return true;
      }
      return false;
    },
    stop: () => (stopping ??= stop()),
  };
}
