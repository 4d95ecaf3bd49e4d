import { type Context, Runner } from 'heddle/pack';
import { tail } from '../../../lib/clip.ts';

const MAX_OUTPUT = 2000;

interface Execution {
  /** Undefined if it ran out of time. */
  readonly exitCode: number | undefined;
  /** The end of both streams. */
  readonly output: string;
}

/** Runs a program to its end through the `Runner`. Whatever it leaves running ends with the scope. */
export async function execute(
  { argv, cwd, input = '', seconds }: { argv: readonly string[]; cwd?: string; input?: string; seconds: number },
  ctx: Context,
): Promise<Execution> {
  let output = '';
  const onOutput = (data: Buffer) => {
    output = tail(output + data.toString(), MAX_OUTPUT);
  };
  const child = await (await ctx.require(Runner)).spawn({ argv, cwd, onOutput });
  child.write(input);
  child.endInput();

  const cut = Promise.withResolvers<undefined>();
  const giveUp = () => cut.resolve(undefined);
  const timer = setTimeout(giveUp, seconds * 1000);
  ctx.signal.addEventListener('abort', giveUp);
  try {
    ctx.signal.throwIfAborted();
    const exitCode = await Promise.race([child.exited, cut.promise]);
    ctx.signal.throwIfAborted();
    return { exitCode, output: output.trim() };
  } finally {
    clearTimeout(timer);
    ctx.signal.removeEventListener('abort', giveUp);
  }
}
