// A program of its own, which runs inside the sandbox. It starts processes for Heddle, and ends them all when its
// input closes, as that does when Heddle dies.

import { execFileSync, spawn } from 'node:child_process';
import { closeSync, constants, mkdtempSync, openSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { type AddressInfo, connect, createServer, isIP, type LookupFunction, Socket } from 'node:net';
import { constants as system, tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { messageOf } from '../../../lib/errors.ts';
import { tryRead } from '../../../lib/file-system.ts';
import { findListeners } from './listeners.ts';
import type { Report, Request } from './protocol.ts';

type SpawnRequest = Extract<Request, { type: 'spawn' }>;

interface Channel {
  write(data: Buffer): void;
  end(): void;
  /** Also the id of its process group. */
  readonly pid?: number;
  readonly resident?: boolean;
  /** Set on a connection or a listener. */
  destroy?(): void;
}

/** How long output may still be on its way after a program has ended, if a child of it keeps the pipes open. */
const DRAIN_MS = 40;
const TERM_MS = 200;

// Optimising compilers would take memory and gain nothing. On the command line, such a flag makes Node compile its own
// modules afresh, which makes it start a quarter more slowly.
setFlagsFromString('--no-turbofan --no-maglev');
// So that "pkill node" leaves it alone.
process.title = 'heddle-supervisor';
const TAG = `${process.pid}-${Date.now()}`;
const channels = new Map<number, Channel>();

/**
 * Waits until Heddle has room for it, so that a program that prints faster than Heddle reads is held up by its own pipe,
 * and nothing piles up here. `process.stdout` would queue without limit, and merely touching it makes the descriptor non-blocking.
 */
function report(message: Report): void {
  try {
    const data = 'data' in message ? message.data : undefined;
    writeFileSync(1, `${JSON.stringify({ ...message, data: data?.length })}\n`);
    if (data) writeFileSync(1, data);
  } catch {
    quit(); // Heddle has gone.
  }
}

const output = (id: number, type: 'stdout' | 'stderr') => (data: Buffer | string) =>
  report({ type, id, data: typeof data === 'string' ? Buffer.from(data) : data });

/** Every pipe is read into this one. V8 lets tens of megabytes of spent buffers pile up before it frees any. */
const received = Buffer.alloc(65_536);

function readPipe(path: string, onData: (data: Buffer) => void): Socket {
  const callback = (length: number) => {
    onData(received.subarray(0, length));
    return true;
  };
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  return new Socket({ fd, writable: false, onread: { buffer: received, callback } });
}

function signal(pid: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, name);
  } catch {
    return false;
  }
}

/** The live processes that came from a spawn, or from any. On Linux that includes those that left their group. */
function family(id?: number): number[] {
  const groups = [...channels].flatMap(([own, { pid }]) => (pid && (id === undefined || own === id) ? [pid] : []));
  if (process.platform !== 'linux') return groups.map((pid) => -pid).filter((group) => signal(group, 0));
  const tag = `HEDDLE_PROCESS=${TAG}:${id === undefined ? '' : `${id}\0`}`;
  const isMember = (pid: number) => {
    const read = (name: string) => readFileSync(`/proc/${pid}/${name}`, 'latin1');
    const [state, , , session] = read('stat')
      .replace(/^.*\) /s, '')
      .split(' ');
    return state !== 'Z' && (groups.includes(Number(session)) || read('environ').includes(tag));
  };
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => tryRead(() => isMember(pid)));
}

async function kill(id?: number): Promise<void> {
  for (const pid of family(id)) signal(pid, 'SIGTERM');
  const graceEnd = Date.now() + TERM_MS;
  for (let left = family(id); left.length > 0 && Date.now() < graceEnd + 2000; left = family(id)) {
    if (Date.now() > graceEnd) for (const pid of left) signal(pid, 'SIGKILL');
    await sleep(10);
  }
}

/** Real pipes. Node's own are sockets, on which "echo > /dev/stderr" fails. */
function makePipes(id: number): { reader: Socket; fd: number }[] {
  const folder = mkdtempSync(join(tmpdir(), '.heddle-'));
  const paths = ['out', 'err'].map((name) => join(folder, name));
  try {
    execFileSync('mkfifo', paths, { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
    return paths.map((path, index) => ({
      reader: readPipe(path, output(id, index === 0 ? 'stdout' : 'stderr')),
      fd: openSync(path, constants.O_WRONLY),
    }));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function spawnPiped({ id, argv: [program = '', ...args], cwd }: SpawnRequest, env: NodeJS.ProcessEnv): Channel {
  const pipes = makePipes(id);
  const child = spawn(program, args, { cwd, env, detached: true, stdio: ['pipe', ...pipes.map(({ fd }) => fd)] });
  const closed = pipes.map(({ reader, fd }) => {
    closeSync(fd);
    reader.on('error', () => {});
    return new Promise((resolve) => reader.once('close', resolve));
  });
  child.stdin?.on('error', () => {});
  child.once('error', (error) => fail(id, error));
  child.once('exit', async (code, name) => {
    await Promise.race([Promise.all(closed), sleep(DRAIN_MS).then(() => new Promise(setImmediate))]);
    report({ type: 'exit', id, code: code ?? 128 + (name ? system.signals[name] : 0) });
  });
  return { pid: child.pid, write: (data) => child.stdin?.write(data), end: () => child.stdin?.end() };
}

function spawnInTerminal(
  { id, argv: [program = '', ...args], cwd, terminal }: SpawnRequest,
  env: NodeJS.ProcessEnv,
): Channel {
  const pty: typeof import('@lydell/node-pty') = createRequire(import.meta.url)(process.argv[2] ?? '');
  const size = { cols: terminal?.columns, rows: terminal?.rows };
  const child = pty.spawn(program, args, { cwd, env, name: 'xterm-256color', ...size, encoding: null });
  child.onData(output(id, 'stdout'));
  child.onExit(({ exitCode, signal }) => report({ type: 'exit', id, code: signal ? 128 + signal : exitCode }));
  return { pid: child.pid, write: (data) => child.write(data.toString()), end: () => child.write('\x04') };
}

function fail(id: number, error: unknown): void {
  output(id, 'stderr')(`${messageOf(error)}\n`);
  report({ type: 'exit', id, code: 127 });
}

/** The ports of 127.0.0.1 that lead out of the sandbox, and so are no server of the run's. */
const waysOut = new Set<number>();

function connectTo({ id, port, shared }: Extract<Request, { type: 'connect' }>): void {
  const own = waysOut.has(port) ? ['::1'] : ['127.0.0.1', '::1'];
  const { hosts, foreign } = shared ? findListeners(port, family) : { hosts: own, foreign: false };
  if (hosts.length === 0) {
    report({ type: 'reply', id, yes: false, foreign });
    return;
  }
  const found = hosts.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_name, _options, done) => process.nextTick(done, null, found);
  const socket = connect({ port, host: 'localhost', lookup, autoSelectFamily: true, noDelay: true });
  socket.once('connect', () => report({ type: 'reply', id, yes: true }));
  relay(id, socket, () => socket.destroy());
}

function relay(id: number, socket: Socket, destroy: () => void): void {
  socket.on('data', output(id, 'stdout')).on('error', () => {});
  socket.once('close', () => {
    channels.delete(id);
    report({ type: 'exit', id, code: 0 });
  });
  channels.set(id, { write: (data) => socket.write(data), end: () => socket.end(), destroy });
}

let lastAccepted = 0;

function listen({ id, port }: Extract<Request, { type: 'listen' }>): void {
  const server = createServer({ noDelay: true }, (socket) => {
    const connection = --lastAccepted;
    report({ type: 'accepted', id, connection });
    // Node's fetch connects again without end if a proxy closes in good order with no answer.
    relay(connection, socket, () => (socket.writableEnded ? socket.destroy() : socket.resetAndDestroy()));
  });
  server.on('error', () => report({ type: 'reply', id, yes: false }));
  let bound = 0;
  server.listen(port, '127.0.0.1', () => {
    bound = (server.address() as AddressInfo).port;
    waysOut.add(bound);
    report({ type: 'reply', id, yes: true, port: bound });
  });
  const destroy = () => {
    waysOut.delete(bound);
    server.close(() => channels.delete(id));
  };
  channels.set(id, { write() {}, end() {}, destroy });
}

async function handle(request: Request): Promise<void> {
  const { id } = request;
  const channel = channels.get(id);
  if (request.type === 'spawn') {
    const env: NodeJS.ProcessEnv = { ...process.env, ...request.env, HEDDLE_PROCESS: `${TAG}:${id}` };
    for (const name of request.unset) delete env[name];
    channels.set(id, {
      ...(request.terminal ? spawnInTerminal : spawnPiped)(request, env),
      resident: request.resident,
    });
  } else if (request.type === 'connect') connectTo(request);
  else if (request.type === 'listen') listen(request);
  else if (request.type === 'disconnect') channel?.destroy?.();
  else if (request.type === 'write') channel?.write(Buffer.from(request.data, 'base64'));
  else if (request.type === 'end') channel?.end();
  else if (request.type === 'interrupt') signal(-(channel?.pid ?? Number.NaN), 'SIGINT');
  else {
    if (request.type === 'kill') await kill(request.target);
    const residents = [...channels.values()].flatMap(({ resident, pid }) => (resident ? pid : []));
    report({ type: 'reply', id, yes: family().some((pid) => !residents.includes(Math.abs(pid))) });
  }
}

let quitting = false;

function quit(): void {
  if (!quitting) void kill().then(() => process.exit(0));
  quitting = true;
}

createInterface({ input: process.stdin })
  .on('line', (line) => {
    const request: Request = JSON.parse(line);
    handle(request).catch((error) => fail(request.id, error));
  })
  .on('close', quit);
report({ type: 'reply', id: 0, yes: true });
