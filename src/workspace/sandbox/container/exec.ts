// Starts one program in a container through docker or podman, and follows its output and its exit.

import { spawn } from 'node:child_process';
import type { SpawnOptions } from '../../runner.ts';
import type { Container } from './find.ts';
import { EXEC, inShell, LEFT_BEHIND, MARK_DIGITS, WRAPPER } from './scripts.ts';

type Stream = 'stdout' | 'stderr';

/** The docker or podman process that carries one program's input and output. */
interface Client {
  readonly closed: Promise<number>;
  write(data: string | Uint8Array): void;
  endInput(): void;
  abandon(): void;
}

export interface Exec extends Client {
  /** The wrapper's process id in the container, or nothing if it did not start. */
  readonly started: Promise<number | undefined>;
  readonly ended: Promise<{ readonly code: number; readonly mayHaveLeftSome: boolean }>;
}

const KILLED = 137;
const NOT_STARTED = 127;

function inPipes({ client, env }: Container, args: string[], onData: SpawnOptions['onOutput']): Client {
  const child = spawn(client, args, { env, detached: true });
  child.stdin.on('error', () => {});
  child.stdout.on('data', (data: Buffer) => onData(data, 'stdout'));
  child.stderr.on('data', (data: Buffer) => onData(data, 'stderr'));
  child.on('error', (error) => onData(Buffer.from(`${error.message}\n`), 'stderr'));
  return {
    closed: new Promise((resolve) => child.on('close', (code) => resolve(code ?? KILLED))),
    write: (data) => void child.stdin.write(data),
    endInput: () => void child.stdin.end(),
    abandon: () => void child.kill('SIGKILL'),
  };
}

async function inTerminal(
  { client, env }: Container,
  args: string[],
  onData: SpawnOptions['onOutput'],
  size: NonNullable<SpawnOptions['terminal']>,
): Promise<Client> {
  const pty = await import('@lydell/node-pty');
  const child = pty.spawn(client, args, { env: { ...env }, cols: size.columns, rows: size.rows, encoding: null });
  let open = true;
  child.onData((data) => onData(Buffer.from(data), 'stdout'));
  // The library is typed for text, but passes bytes on as they are.
  const write = (data: string | Uint8Array) => void (open && child.write(data as string));
  return {
    closed: new Promise((resolve) =>
      child.onExit(({ exitCode, signal }) => {
        open = false;
        resolve(signal ? KILLED : exitCode);
      }),
    ),
    write,
    endInput: () => write('\x04'),
    abandon: () => void (open && child.kill('SIGKILL')),
  };
}

/** Takes the wrapper's marks out of one stream. What comes before the first is the client's, not the program's. */
function markReader(tag: string, onData: (data: Buffer) => void, onMark: () => void) {
  const prefix = Buffer.from(`\x1e${tag}`);
  const length = prefix.length + MARK_DIGITS;
  const marks: number[] = [];
  const preamble: Buffer[] = [];
  let held = Buffer.alloc(0);

  function release(count: number) {
    if (count > 0 && marks.length > 0) onData(held.subarray(0, count));
    else if (count > 0) preamble.push(held.subarray(0, count));
    held = held.subarray(count);
  }
  function push(data: Buffer) {
    held = Buffer.concat([held, data]);
    for (let at = held.indexOf(prefix); at >= 0 && at + length <= held.length; at = held.indexOf(prefix)) {
      release(at);
      marks.push(Number(held.toString('latin1', prefix.length, length)));
      held = held.subarray(length);
      onMark();
    }
    const last = held.lastIndexOf(0x1e);
    const tail = held.subarray(last, last + prefix.length);
    release(last >= 0 && tail.equals(prefix.subarray(0, tail.length)) ? last : held.length);
  }
  return { marks, preamble, push, flush: () => release(held.length) };
}

/** Starts a program under the wrapper. `tag` has the form NAME=VALUE, and goes into its environment. */
export async function exec(
  container: Container,
  { argv, cwd, env = {}, terminal, onOutput }: SpawnOptions & { readonly cwd: string },
  { tag, watchdog }: { readonly tag: string; readonly watchdog: string },
): Promise<Exec> {
  // Always with a value: for a bare name, the client would copy the host's.
  const variables = [...Object.entries(env).map(([name, value]) => `${name}=${value}`), tag];
  const args = [
    ...EXEC,
    ...(terminal ? ['--tty'] : []),
    `--workdir=${container.pathOf(cwd)}`,
    ...variables.map((variable) => `--env=${variable}`),
    ...inShell(container.id, WRAPPER, 'heddle'),
    tag,
    watchdog,
    ...(terminal ? [String(terminal.rows), String(terminal.columns)] : ['', '']),
    ...argv,
  ];

  const started = Promise.withResolvers<Awaited<Exec['started']>>();
  const ended = Promise.withResolvers<Awaited<Exec['ended']>>();
  const reader = (stream: Stream) => markReader(tag, (data) => onOutput(data, stream), onMark);
  const readers = { stdout: reader('stdout'), stderr: reader('stderr') };

  function onMark() {
    const [pid, status] = readers.stdout.marks;
    if (pid !== undefined) started.resolve(pid);
    if (status === undefined || (!terminal && readers.stderr.marks.length < 2)) return;
    ended.resolve({ code: status % LEFT_BEHIND, mayHaveLeftSome: status >= LEFT_BEHIND });
  }

  const onData = (data: Buffer, stream: Stream) => readers[stream].push(data);
  const client = terminal ? await inTerminal(container, args, onData, terminal) : inPipes(container, args, onData);
  void client.closed.then((code) => {
    readers.stdout.flush();
    readers.stderr.flush();
    const ran = readers.stdout.marks.length > 0;
    const errorText = Buffer.concat([...readers.stdout.preamble, ...readers.stderr.preamble]);
    if (!ran && errorText.length > 0) onOutput(errorText, terminal ? 'stdout' : 'stderr');
    started.resolve(undefined);
    ended.resolve({ code: ran ? code : NOT_STARTED, mayHaveLeftSome: ran });
  });
  return { ...client, started: started.promise, ended: ended.promise };
}
