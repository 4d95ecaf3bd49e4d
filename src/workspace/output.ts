import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { type Context, defineContextKey } from '../kernel/index.ts';
import { formatCount } from '../lib/format.ts';
import type { Secrets } from './secrets/secrets.ts';

const MAX_BYTES_IN_MEMORY = 32_000;
/** How much on each side of a page is read, to know a secret that the page cuts. */
const MARGIN_BYTES = 8000;
const MAX_BYTES_ON_DISK = 200_000_000;

/** How much of a program's output is shown as it comes. Whoever listens may be slow, and would have to hold the rest. */
export const MAX_LIVE_CHARACTERS = 200_000;

/** Bytes as text, less the pieces of a character at either edge, and less colours. */
const asText = (bytes: Buffer) =>
  stripVTControlCharacters(bytes.toString().replace(/^\uFFFD{1,3}|\uFFFD$/g, '')).replaceAll('\r\n', '\n');

/** All that a process or a tool has written. Its end is in memory, and the whole in a file that vanishes with Heddle. */
export class Output implements Disposable {
  length = 0;
  readonly #folder: string;
  readonly #secrets: Secrets | undefined;
  /** Whether more may come, so that its end may be half of a secret. */
  isOpen = false;
  #tail: Buffer = Buffer.alloc(0);
  #file: number | undefined;
  /** How many bytes, from the start, the file has. */
  #kept = 0;
  #keeping = true;

  constructor(folder: string, secrets?: Secrets) {
    this.#secrets = secrets;
    this.#folder = folder;
  }

  get bytesOnDisk(): number {
    return this.#file === undefined ? 0 : this.#kept;
  }

  add(data: Buffer): void {
    const all = Buffer.concat([this.#tail, data]);
    this.length += data.length;
    if (this.length > MAX_BYTES_IN_MEMORY) this.#keep(this.#file === undefined ? all : data);
    this.#tail = all.subarray(-MAX_BYTES_IN_MEMORY);
  }

  /** Up to `room` bytes from an offset, and the offset after them. */
  page(offset: number, room: number): { text: string; next: number } {
    const tailStart = this.length - this.#tail.length;
    const bytes = this.#read(offset, room);
    if (!bytes) return { text: `[Bytes ${offset} to ${tailStart} could not be kept.]`, next: tailStart };
    // A page ends before a character that it would split.
    let end = bytes.length;
    if (offset + end < this.length && bytes.toString('utf8', Math.max(0, end - 4)).endsWith('\uFFFD')) {
      end = Math.max(
        end - 3,
        bytes.findLastIndex((byte) => byte >= 0xc0),
        1,
      );
    }
    const [text, next] = [asText(bytes.subarray(0, end)), offset + end];
    if (!this.#secrets) return { text, next };
    const from = Math.max(offset - MARGIN_BYTES, offset < this.bytesOnDisk ? 0 : tailStart);
    const [before = '', after = ''] = [this.#read(from, offset - from), this.#read(next, MARGIN_BYTES)].map(
      (part) => part && asText(part),
    );
    const to = before.length + text.length;
    return { text: this.#secrets.slice(before + text + after, before.length, to, this.isOpen), next };
  }

  /** Everything from an offset on, or both of its ends with a note of how to read the rest. */
  bothEnds(from: number, room: number, call: string): string {
    if (this.length - from <= room) return this.page(from, room).text;
    const endAt = this.length - Math.floor(room / 2);
    if (from >= this.bytesOnDisk && from < this.length - this.#tail.length)
      return `[… ${formatCount(endAt - from)} bytes could not be kept. …]\n${this.page(endAt, room).text}`;
    const start = this.page(from, Math.floor(room / 3));
    const isWhole = this.bytesOnDisk >= this.length - this.#tail.length;
    const limit = isWhole ? '' : ` Only the first ${formatCount(this.bytesOnDisk)} bytes were kept.`;
    const note = `[… ${formatCount(endAt - start.next)} bytes left out. To read them, call ${call} and offset ${start.next}.${limit} …]`;
    return `${start.text}\n${note}\n${this.page(endAt, room).text}`;
  }

  /** Frees the disk. The end can still be read. */
  [Symbol.dispose](): void {
    this.#keeping = false;
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }

  #read(offset: number, length: number): Buffer | undefined {
    const tailStart = this.length - this.#tail.length;
    if (offset >= tailStart) return this.#tail.subarray(offset - tailStart, offset - tailStart + length);
    if (this.#file === undefined || offset >= this.#kept) return undefined;
    const buffer = Buffer.alloc(length);
    return buffer.subarray(0, readSync(this.#file, buffer, 0, length, offset));
  }

  #keep(data: Buffer): void {
    if (!this.#keeping) return;
    try {
      if (this.#file === undefined) {
        const path = join(this.#folder, `.output-${process.pid}-${Math.random()}`);
        this.#file = openSync(path, 'wx+', 0o600);
        unlinkSync(path);
      }
      const written = writeSync(this.#file, data);
      this.#kept += written;
      this.#keeping = written === data.length && this.#kept < MAX_BYTES_ON_DISK;
    } catch {
      this.#keeping = false; // The disk is full. The end is still in memory.
    }
  }
}

/** How many characters of a tool's output the caller can take. A run binds it to suit its model's window. */
export const OutputLimit = defineContextKey<number>('OutputLimit');

export const DEFAULT_OUTPUT_LIMIT = 30_000;

/** How many characters a tool may give its caller. */
export const outputLimitOf = (ctx: Context): number => ctx.bound(OutputLimit) ?? DEFAULT_OUTPUT_LIMIT;
