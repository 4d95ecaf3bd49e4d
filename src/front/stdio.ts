import { Writable } from 'node:stream';

/** What the command line uses of its process. A test gives it a stand-in, and so needs no process of its own. */
export interface Process
  extends Pick<NodeJS.Process, 'cwd' | 'env' | 'stdin' | 'stdout' | 'stderr' | 'on' | 'emit' | 'exit'> {
  /** The descriptor behind `stdin`, if it is not 0. Asking the stream would open it. */
  readonly stdinFd?: number;
}

/** Until it is disposed, whatever is written to stdout goes to stderr. */
export function divertStdout({ stdout, stderr }: Process = process): Disposable {
  const { write } = stdout;
  stdout.write = stderr.write.bind(stderr);
  return { [Symbol.dispose]: () => void Object.assign(stdout, { write }) };
}

/** Reaches stdout, diverted or not. */
export const writeStdout = ({ stdout }: Process, chunk: string | Uint8Array, done?: () => void): boolean =>
  Object.getPrototypeOf(stdout).write.call(stdout, chunk, done);

/**
 * Keeps stdout for a protocol. From now on whatever else is written to it, as by a pack's `console.log`, goes to
 * stderr, and only the stream that this gives reaches it. It may be called more than once.
 */
export function takeStdout(): Writable {
  divertStdout();
  // A reader that has gone is noticed on stdout itself.
  return new Writable({ write: (chunk, _encoding, done) => void writeStdout(process, chunk, () => done()) });
}
