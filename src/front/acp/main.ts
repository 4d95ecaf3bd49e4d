import { once } from 'node:events';
import { Readable, Writable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { MessageTooLargeError, ndJsonStream } from '@agentclientprotocol/sdk';
import { HeddleError } from '../../kernel/index.ts';
import { formatBytes } from '../../lib/format.ts';
import { EXIT_CODES } from '../cli/explain.ts';
import type { Start } from '../program.ts';
import { takeStdout } from '../stdio.ts';
import { agentFor } from './agent.ts';
import type { Session } from './session.ts';

const MAX_BYTES = 32_000_000;

/** Serves an editor on stdio until it leaves or a signal comes, and then stops every run, resumably. */
export async function serve(start: Start, signal: AbortSignal): Promise<number> {
  const input = Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>;
  const stream = ndJsonStream(Writable.toWeb(takeStdout()), input, { maxMessageBytes: MAX_BYTES });
  if (process.stdin.isTTY)
    process.stderr.write('This is for an editor to start. It waits for messages on stdin; Ctrl-C ends it.\n');
  const sessions = new Map<string, Session>();
  const connection = agentFor(start, sessions).connect(stream);
  if (!signal.aborted) await Promise.race([connection.closed, once(signal, 'abort')]);

  await Promise.allSettled([...sessions.values()].map((session) => session[Symbol.asyncDispose]()));
  // The prompts that were stopped still have their answers to send.
  await nextTurn();
  connection.close();
  if (connection.signal.reason instanceof MessageTooLargeError)
    throw new HeddleError('invalid_input', `The editor sent a message of over ${formatBytes(MAX_BYTES)}. Attach less.`);
  return signal.aborted ? (EXIT_CODES.cancelled ?? 1) : 0;
}
