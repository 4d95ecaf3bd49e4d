import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { Duplex } from 'node:stream';
import { builtFile } from '../../lib/built-file.ts';
import { head } from '../../lib/clip.ts';
import type { RunnerProcess, SpawnOptions } from '../runner.ts';
import type { Order, Report } from './protocol.ts';
import { reportReader } from './read-reports.ts';

export const SUPERVISOR = builtFile('supervisor.js');

/** The real path of the terminal library. The links that lead to it, as under pnpm, are not in the sandbox. */
export function findPty(): string | undefined {
  try {
    return createRequire(SUPERVISOR).resolve('@lydell/node-pty');
  } catch {
    return undefined; // Only a terminal needs it, and says so then.
  }
}

/** It only passes bytes on, so a large heap and optimising compilers would take memory and gain nothing. */
const SMALL = ['--max-semi-space-size=2', '--max-opt=1'];
const KILLED = 137;
const STOP_MS = 400;

const base64 = (data: string | Uint8Array) => Buffer.from(data).toString('base64');

/** Heddle's end of one supervisor. What comes from the other end may have been written by a model's program. */
export class Supervised {
  alive = true;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #ended: Promise<void>;
  readonly #listeners = new Map<number, (report: Report) => void>();
  #lastId = 0;
  #complaint = '';

  private constructor([program = '', ...args]: readonly string[], env: NodeJS.ProcessEnv) {
    // In a group of its own, so that Ctrl-C reaches Heddle alone, which then stops things in order.
    this.#child = spawn(program, args, { env, cwd: '/', detached: true });
    this.#child.stdin.on('error', () => {});
    const complain = (text: unknown) => {
      this.#complaint = head(this.#complaint + String(text), 1000);
    };
    this.#child.on('error', complain).stderr.on('data', complain);
    this.#child.stdout.on(
      'data',
      reportReader((report) => this.#listeners.get(Number(report.id))?.(report)),
    );
    this.#ended = new Promise<void>((resolve) => this.#child.once('close', () => resolve())).then(() => {
      this.alive = false;
      for (const [id, listener] of this.#listeners) listener({ type: 'exit', id, code: KILLED });
    });
  }

  /** `wrapper` is the command that confines it. If it cannot start, this throws what the wrapper said. */
  static async start(wrapper: readonly string[], env: NodeJS.ProcessEnv): Promise<Supervised> {
    const supervised = new Supervised(
      [...wrapper, process.execPath, ...SMALL, SUPERVISOR, findPty() ?? '@lydell/node-pty'],
      env,
    );
    if (await supervised.#reply(0)) return supervised;
    throw new Error(supervised.#complaint.trim() || 'it ended at once');
  }

  spawn({ argv, env = {}, terminal, resident, onOutput }: SpawnOptions, cwd: string): RunnerProcess {
    const id = ++this.#lastId;
    const exited = Promise.withResolvers<number>();
    // It stays after the exit, for what the program's children write.
    this.#listeners.set(id, (report) => {
      if (report.type === 'exit') exited.resolve(Number(report.code));
      else if (report.type !== 'reply') onOutput(report.data, report.type);
    });
    this.#send({ type: 'spawn', id, argv, cwd, env, terminal, resident });
    return {
      exited: exited.promise,
      write: (data) => this.#send({ type: 'write', id, data: base64(data) }),
      endInput: () => this.#send({ type: 'end', id }),
      interrupt: () => this.#send({ type: 'interrupt', id }),
      kill: async () => void (await this.#ask((own) => ({ type: 'kill', id: own, target: id }))),
    };
  }

  /** A connection to a port, or else who listens there. `shared` says that the loopback is the user's too. */
  connect(port: number, shared: boolean): Promise<Duplex | 'nobody' | 'stranger'> {
    if (!this.alive) return Promise.resolve('nobody');
    const id = ++this.#lastId;
    const stream = new Duplex({
      read() {},
      write: (data, _encoding, done) => done(void this.#send({ type: 'write', id, data: base64(data) })),
      final: (done) => done(void this.#send({ type: 'end', id })),
      destroy: (error, done) => {
        this.#listeners.delete(id);
        this.#send({ type: 'disconnect', id });
        done(error);
      },
    });
    const onReport = (report: Report) => stream.push('data' in report ? report.data : null);
    this.#send({ type: 'connect', id, port, shared });
    return new Promise((resolve) => {
      this.#listeners.set(id, (report) => {
        if (report.type === 'reply' && report.yes) {
          this.#listeners.set(id, onReport);
          return resolve(stream);
        }
        this.#listeners.delete(id);
        resolve('stranger' in report && report.stranger ? 'stranger' : 'nobody');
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

  #send(order: Order): void {
    this.#child.stdin.write(`${JSON.stringify(order)}\n`);
  }

  async #ask(order: (id: number) => Order): Promise<boolean> {
    if (!this.alive) return false;
    const id = ++this.#lastId;
    this.#send(order(id));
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
