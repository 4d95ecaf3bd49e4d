import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { Duplex } from 'node:stream';
import { isTable } from '../../kernel/index.ts';
import { builtFile } from '../../lib/built-file.ts';
import { head } from '../../lib/clip.ts';
import { tryRead } from '../../lib/file-system.ts';
import { parseJson } from '../../lib/json.ts';
import type { RunnerProcess, SpawnOptions } from '../runner.ts';
import type { Env } from './environment.ts';
import type { Report, Request } from './programs/protocol.ts';

/** Far more than any report takes. A longer line is not the supervisor's. */
const MAX_LINE_LENGTH = 1000;
const NEWLINE = 10;

/** Takes a supervisor's output, chunk by chunk. A program's bytes are passed on as they come, and never copied. */
function reportReader(onReport: (report: Report) => void): (chunk: Buffer) => void {
  let line = '';
  let pending: { readonly type: 'stdout' | 'stderr'; readonly id: number; bytes: number } | undefined;

  function takeLine(): void {
    const report = parseJson(line);
    line = '';
    if (!isTable(report)) return;
    const { type, id, data } = report;
    if (type === 'exit' || type === 'reply' || type === 'accepted') onReport(report as Report);
    else if ((type === 'stdout' || type === 'stderr') && Number.isSafeInteger(data) && Number(data) > 0)
      pending = { type, id: Number(id), bytes: Number(data) };
  }

  return (chunk) => {
    for (let at = 0; at < chunk.length; ) {
      if (pending) {
        const data = chunk.subarray(at, at + pending.bytes);
        at += data.length;
        pending.bytes -= data.length;
        onReport({ type: pending.type, id: pending.id, data });
        if (pending.bytes === 0) pending = undefined;
      } else {
        const found = chunk.indexOf(NEWLINE, at);
        const end = found < 0 ? chunk.length : found;
        line += chunk.toString('latin1', at, Math.min(end, at + MAX_LINE_LENGTH - line.length));
        at = end + 1;
        if (found >= 0) takeLine();
      }
    }
  };
}

export const SUPERVISOR = builtFile('supervisor.js');

/**
 * The real path of the terminal library. The links that lead to it, as under pnpm, are not in the sandbox. If it is
 * missing, only a terminal needs it, and says so then.
 */
export const findPty = (): string | undefined => tryRead(() => createRequire(SUPERVISOR).resolve('@lydell/node-pty'));

/** It only passes bytes on, so a large heap would take memory and gain nothing. */
const SMALL_HEAP = '--max-semi-space-size=2';
const KILLED = 137;
const STOP_MS = 400;
/** What a program may have sent on a connection that has not been passed on yet. */
const MAX_UNREAD_BYTES = 256_000_000;

const base64 = (data: string | Uint8Array) => Buffer.from(data).toString('base64');

/** Heddle's end of one supervisor. What comes from the other end may have been written by a model's program. */
export class SupervisorClient {
  alive = true;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<void>;
  readonly #listeners = new Map<number, (report: Report) => void>();
  #lastId = 0;
  #errorText = '';

  private constructor([program = '', ...args]: readonly string[], env: NodeJS.ProcessEnv) {
    // In a group of its own, so that Ctrl-C reaches Heddle alone, which then stops things in order.
    this.#child = spawn(program, args, { env, cwd: '/', detached: true });
    this.#child.stdin.on('error', () => {});
    const noteError = (text: unknown) => {
      this.#errorText = head(this.#errorText + String(text), 1000);
    };
    this.#child.on('error', noteError).stderr.on('data', noteError);
    const onReport = (report: Report) => this.#listeners.get(Number(report.id))?.(report);
    this.#child.stdout.on('data', reportReader(onReport));
    this.#ended = new Promise<void>((resolve) => this.#child.once('close', () => resolve())).then(() => {
      this.alive = false;
      for (const [id, listener] of this.#listeners) listener({ type: 'exit', id, code: KILLED });
    });
  }

  /** `wrapper` is the command that confines it. If it cannot start, this throws what the wrapper said. */
  static async start(wrapper: readonly string[], env: NodeJS.ProcessEnv): Promise<SupervisorClient> {
    const argv = [...wrapper, process.execPath, SMALL_HEAP, SUPERVISOR, findPty() ?? '@lydell/node-pty'];
    const supervisor = new SupervisorClient(argv, env);
    if (await supervisor.#reply(0)) return supervisor;
    throw new Error(supervisor.#errorText.trim() || 'it ended at once');
  }

  /** `changes` are made to the supervisor's variables, and an undefined one is removed. The program's own win. */
  spawn({ argv, env: own, terminal, resident, onOutput }: SpawnOptions, cwd: string, changes: Env = {}): RunnerProcess {
    const variables = Object.entries({ ...changes, ...own });
    const env = Object.fromEntries(variables.flatMap(([name, value]) => (value === undefined ? [] : [[name, value]])));
    const unset = variables.flatMap(([name, value]) => (value === undefined ? name : []));
    const id = ++this.#lastId;
    const exited = Promise.withResolvers<number>();
    // It stays after the exit, for what the program's children write.
    this.#listeners.set(id, (report) => {
      if (report.type === 'exit') exited.resolve(Number(report.code));
      else if ('data' in report) onOutput(report.data, report.type);
    });
    this.#send({ type: 'spawn', id, argv, cwd, env, unset, terminal, resident });
    return {
      exited: exited.promise,
      write: (data) => this.#send({ type: 'write', id, data: base64(data) }),
      endInput: () => this.#send({ type: 'end', id }),
      interrupt: () => this.#send({ type: 'interrupt', id }),
      kill: async () => void (await this.#ask((own) => ({ type: 'kill', id: own, target: id }))),
    };
  }

  /** A connection to a port, or else who listens there. `shared` says that the loopback is the user's too. */
  connect(port: number, shared: boolean): Promise<Duplex | 'nobody' | 'foreign'> {
    if (!this.alive) return Promise.resolve('nobody');
    const id = ++this.#lastId;
    this.#send({ type: 'connect', id, port, shared });
    return new Promise((resolve) => {
      this.#listeners.set(id, (report) => {
        if (report.type === 'reply' && report.yes) return resolve(this.#stream(id));
        this.#listeners.delete(id);
        resolve('foreign' in report && report.foreign ? 'foreign' : 'nobody');
      });
    });
  }

  /** Takes the connections that are made to a port of its loopback. Undefined if the port cannot be had. */
  listen(port: number, onConnection: (client: Duplex) => void): Promise<{ port: number; close(): void } | undefined> {
    if (!this.alive) return Promise.resolve(undefined);
    const id = ++this.#lastId;
    const close = () => {
      this.#listeners.delete(id);
      this.#send({ type: 'disconnect', id });
    };
    this.#send({ type: 'listen', id, port });
    return new Promise((resolve) => {
      this.#listeners.set(id, (report) => {
        if (report.type !== 'accepted')
          return resolve(report.type === 'reply' && report.yes ? { port: Number(report.port), close } : undefined);
        const connection = Number(report.connection);
        if (connection < 0 && !this.#listeners.has(connection))
          onConnection(this.#stream(connection, { allowHalfOpen: false }).on('error', () => {}));
      });
    });
  }

  isBusy(): Promise<boolean> {
    return this.#ask((id) => ({ type: 'busy', id }));
  }

  async stop(): Promise<void> {
    this.#child.stdin.end();
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), STOP_MS);
    await this.#ended;
    clearTimeout(timer);
  }

  #stream(id: number, options: { allowHalfOpen?: boolean } = {}): Duplex {
    const stream = new Duplex({
      ...options,
      read() {},
      write: (data, _encoding, done) => this.#send({ type: 'write', id, data: base64(data) }, () => done()),
      final: (done) => done(void this.#send({ type: 'end', id })),
      destroy: (error, done) => {
        this.#listeners.delete(id);
        this.#send({ type: 'disconnect', id });
        done(error);
      },
    });
    this.#listeners.set(id, (report) => {
      if (stream.readableLength > MAX_UNREAD_BYTES) stream.destroy();
      else stream.push('data' in report ? report.data : null);
    });
    return stream;
  }

  #send(request: Request, onSent?: () => void): void {
    this.#child.stdin.write(`${JSON.stringify(request)}\n`, onSent);
  }

  async #ask(request: (id: number) => Request): Promise<boolean> {
    if (!this.alive) return false;
    const id = ++this.#lastId;
    this.#send(request(id));
    return this.#reply(id);
  }

  #reply(id: number): Promise<boolean> {
    return new Promise((resolve) => {
      this.#listeners.set(id, (report) => {
        this.#listeners.delete(id);
        resolve(report.type === 'reply' && report.yes === true);
      });
    });
  }
}
