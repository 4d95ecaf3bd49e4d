import { type JSONRPCMessage, parseJSONRPCMessage, type Transport } from '@modelcontextprotocol/client';
import type { HostPrograms, RunnerProcess } from 'heddle/pack';
import { isInTime } from '../../../../lib/async.ts';
import { tail } from '../../../../lib/clip.ts';
import { formatBytes } from '../../../../lib/format.ts';
import type { Program } from '../launch.ts';
import { repairReply } from './repair-reply.ts';

export const MAX_MESSAGE_BYTES = 50_000_000;
const KEPT_CHARACTERS = 8000;
/** How long a server gets to end by itself once its input has closed. */
const GRACE_MS = 300;
const LINE_FEED = 10;

function messageIn(line: string): JSONRPCMessage | undefined {
  try {
    // A banner with no line end of its own comes before the first message.
    return parseJSONRPCMessage(repairReply(JSON.parse(line.slice(line.indexOf('{')))));
  } catch {
    return undefined;
  }
}

/** In place of the SDK's own, which ends only the program itself, and nothing if Heddle is killed. */
export class ProgramTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The end of its standard error. */
  stderr = '';
  /** The end of what it printed that was no message. */
  strayOutput = '';
  /** What ended it, unless that was Heddle. */
  failure: string | undefined;
  readonly #program: Program;
  readonly #spawn: HostPrograms;
  #process: Promise<RunnerProcess> | undefined;
  #closed: Promise<void> | undefined;
  #line: Buffer[] = [];
  #lineBytes = 0;

  constructor(program: Program, spawn: HostPrograms) {
    this.#program = program;
    this.#spawn = spawn;
  }

  async start(): Promise<void> {
    const decoder = new TextDecoder();
    this.#process = this.#spawn({
      ...this.#program,
      onOutput: (data, stream) => {
        if (stream === 'stdout') this.#read(data);
        else this.stderr = tail(this.stderr + decoder.decode(data, { stream: true }), KEPT_CHARACTERS);
      },
    });
    void (await this.#process).exited.then((code) => {
      this.#endLine();
      const isMissing = code === 127 && /^spawn .* (ENOENT|EACCES)$/m.test(this.stderr);
      this.#fail(
        isMissing
          ? 'could not be started. Its command must be one program, by its path or on the PATH, with the rest in args'
          : `ended with exit code ${code}`,
      );
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    (await this.#process)?.write(`${JSON.stringify(message)}\n`);
  }

  close(): Promise<void> {
    if (!this.#closed) {
      this.#closed = this.#stop();
      this.onclose?.();
    }
    return this.#closed;
  }

  async #stop(): Promise<void> {
    const process = await this.#process?.catch(() => undefined);
    if (!process) return;
    process.endInput();
    await isInTime(process.exited, GRACE_MS);
    await process.kill();
  }

  #fail(failure: string): void {
    if (!this.#closed) this.failure = failure;
    void this.close();
  }

  #read(data: Buffer): void {
    for (let start = 0; start < data.length && !this.#closed; ) {
      const end = data.indexOf(LINE_FEED, start);
      const part = data.subarray(start, end < 0 ? undefined : end);
      this.#line.push(part);
      this.#lineBytes += part.length;
      start += part.length + 1;
      if (this.#lineBytes > MAX_MESSAGE_BYTES) {
        this.#line = [];
        this.#fail(`sent a message over the limit of ${formatBytes(MAX_MESSAGE_BYTES)}, and was stopped`);
      } else if (end >= 0) this.#endLine();
    }
  }

  #endLine(): void {
    const line = Buffer.concat(this.#line).toString();
    this.#line = [];
    this.#lineBytes = 0;
    const message = messageIn(line);
    if (message) this.onmessage?.(message);
    else this.strayOutput = tail(`${this.strayOutput}${line}\n`, KEPT_CHARACTERS);
  }
}
