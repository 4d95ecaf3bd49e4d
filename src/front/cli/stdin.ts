import { fstatSync } from 'node:fs';
import { addAbortSignal } from 'node:stream';
import { type Command, HeddleError } from '../../kernel/index.ts';
import { decode } from '../../lib/decode.ts';
import { formatBytes, formatCount } from '../../lib/format.ts';
import { withPiped } from '../../lib/piped.ts';
import type { Screen } from './screen.ts';

const MAX_BYTES = 20_000_000;
const MAX_GOAL_LENGTH = 1_000_000;
const USE_A_FILE = 'To have Heddle work on it, save it as a file, and name the file.';
/** A wait that is over sooner is not mentioned. */
const QUIET_MS = 1000;

/** How many seconds of silence end the wait for stdin's first byte, and for each one after it. */
interface Timeouts {
  readonly first: number;
  readonly next: number;
}

/** A slow writer cannot be told from one that will never write, so the wait depends on who is likely to be there. */
const TIMEOUTS = {
  // A person who typed a pipeline meant it, and can see the wait.
  typedPipe: { first: 60, next: 600 },
  // This is a script's pipeline, or a CI runner's own stdin.
  pipe: { first: 10, next: 600 },
  // Node gives each child one, whether or not it has anything to say.
  socket: { first: 3, next: 10 },
} satisfies Record<string, Timeouts>;

/** Undefined for what holds no input, such as a terminal or /dev/null. */
function kindOfStdin({ process }: Screen): 'file' | keyof typeof TIMEOUTS | undefined {
  const stats = fstatSync(process.stdinFd ?? 0);
  if (stats.isFIFO()) return process.stderr.isTTY ? 'typedPipe' : 'pipe';
  if (stats.isSocket()) return 'socket';
  return stats.isFile() && stats.size > 0 ? 'file' : undefined;
}

/** Reads stdin to its end, or until it has been silent for too long. */
async function read(
  screen: Screen,
  signal: AbortSignal,
  timeouts?: Timeouts,
): Promise<{ text: string; silence?: number }> {
  const chunks: Buffer[] = [];
  let size = 0;
  const silent = new AbortController();
  const allow = (seconds?: number) => (seconds ? setTimeout(() => silent.abort(seconds), seconds * 1000) : undefined);
  let timer = allow(timeouts?.first);
  try {
    for await (const chunk of addAbortSignal(AbortSignal.any([signal, silent.signal]), screen.process.stdin)) {
      clearTimeout(timer);
      timer = allow(timeouts?.next);
      size += chunk.length;
      if (size > MAX_BYTES)
        throw new HeddleError(
          'invalid_input',
          `The input is over the limit of ${formatBytes(MAX_BYTES)}. ${USE_A_FILE}`,
        );
      chunks.push(chunk);
    }
  } catch (error) {
    if (!silent.signal.aborted) throw error;
  } finally {
    clearTimeout(timer);
  }
  const decoded = await decode(Buffer.concat(chunks));
  if (!decoded) throw new HeddleError('invalid_input', `The input is binary data, and text is needed. ${USE_A_FILE}`);
  if (decoded.isGuessed)
    screen.say(`The input is not UTF-8. It was read as ${decoded.encoding}, which is a guess.`, 'yellow');
  return { text: decoded.text, silence: silent.signal.reason };
}

/** What is piped in though nobody asked for it with "-". The person is told of whatever may be missing. */
async function readPiped(screen: Screen, signal: AbortSignal): Promise<string> {
  const kind = kindOfStdin(screen);
  if (!kind) return '';
  const isTyped = kind === 'typedPipe';
  const waiting = isTyped ? setTimeout(() => screen.say('Waiting for the piped input.', 'dim'), QUIET_MS) : undefined;
  const reading = read(screen, signal, kind === 'file' ? undefined : TIMEOUTS[kind]);
  const { text, silence } = await reading.finally(() => clearTimeout(waiting));
  if (silence) {
    const given = text ? 'with what had come, which may not be all' : 'without it';
    const advice = 'Give a slow command\'s output as a file, with "< FILE". To skip the wait, add "</dev/null".';
    screen.say(`Stdin was open but silent for ${silence} s, so Heddle goes on ${given}. ${advice}`, 'yellow');
  } else if (isTyped && !text.trim()) screen.say('The piped input was empty.', 'yellow');
  return text.trim() ? text : '';
}

function joined(words: string, text: string): string {
  const goal = withPiped(words, text);
  if (goal.length <= MAX_GOAL_LENGTH) return goal;
  const size = `${formatCount(goal.length)} characters, and the limit is ${formatCount(MAX_GOAL_LENGTH)}`;
  throw new HeddleError('invalid_input', `With the piped input the goal has ${size}. ${USE_A_FILE}`);
}

/** A command's input, with what stdin gives it. */
export async function withStdin(
  { name, cli: { stdin: key, piped } = {} }: Command,
  input: Readonly<Record<string, unknown>>,
  screen: Screen,
  signal: AbortSignal,
): Promise<Readonly<Record<string, unknown>>> {
  if (!key) return input;
  const given = input[key];
  if (given === '-') return { ...input, [key]: (await read(screen, signal)).text };
  if (piped === 'warn' && given !== undefined && ![undefined, 'socket'].includes(kindOfStdin(screen)))
    screen.say(`"heddle ${name}" reads stdin only for "-". To work on piped text, use "heddle run".`, 'yellow');
  // An empty goal is refused, whatever comes with it.
  if (piped !== 'attach' || String(given).trim() === '') return input;
  const text = await readPiped(screen, signal);
  return text ? { ...input, [key]: given === undefined ? text : joined(String(given), text) } : input;
}
