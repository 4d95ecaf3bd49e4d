import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import {
  assessReach,
  type Check,
  type Context,
  currentSecrets,
  explainHeld,
  HeddleError,
  type LiveEvent,
  MAX_LIVE_CHARACTERS,
  type Reach,
  Runner,
  seekConsent,
  shellArgv,
} from 'heddle/pack';
import { clip, tail } from '../../lib/clip.ts';
import { messageOf } from '../../lib/errors.ts';
import { verifySettings } from './settings.ts';

export const MAX_OUTPUT_LENGTH = 4000;

/** Where the run's own commands would run. A check runs code that a model wrote, so it gets no more than they do. */
async function reachFor(what: string, ctx: Context): Promise<Reach> {
  const { reach, permissions, ask, why = '' } = await assessReach(ctx, {});
  if (ctx.guards.noNetwork && permissions.includes('network'))
    throw new HeddleError('forbidden', 'Outside the sandbox it would have the network, which this run may not use.');
  const refusal =
    ask.length > 0 &&
    (await seekConsent(ctx, { command: 'check', input: { command: what }, permissions: ask, summary: why }));
  if (refusal) throw new HeddleError(refusal.code, refusal.reason);
  return reach;
}

async function execute(command: string, ctx: Context): Promise<Pick<Check, 'output' | 'exitCode'>> {
  const { check_seconds: seconds } = await ctx.settings(verifySettings);
  const decoder = new StringDecoder();
  let start = '';
  let end = '';
  let shown = 0;
  const hiding = (await currentSecrets(ctx)).stream();
  const take = (text: string) => {
    if (!text) return;
    if (start.length < MAX_OUTPUT_LENGTH) start += text;
    else end = tail(end + text, MAX_OUTPUT_LENGTH);
    const live = tail(text, MAX_OUTPUT_LENGTH);
    shown += live.length;
    if (shown <= MAX_LIVE_CHARACTERS) ctx.emit<LiveEvent>({ type: 'output.delta', text: live });
  };
  const onOutput = (data: Buffer) => take(hiding.push(decoder.write(data)));
  const reach = await reachFor(command, ctx);
  const process = await (await ctx.require(Runner)).spawn({ argv: shellArgv(command), ...reach, onOutput });
  process.endInput();

  const stopped = Promise.withResolvers<undefined>();
  const stop = () => stopped.resolve(undefined);
  const timer = setTimeout(stop, seconds * 1000);
  ctx.signal.addEventListener('abort', stop);
  const exitCode = ctx.signal.aborted ? undefined : await Promise.race([process.exited, stopped.promise]);
  clearTimeout(timer);
  ctx.signal.removeEventListener('abort', stop);
  await process.kill();
  ctx.signal.throwIfAborted();

  take(hiding.flush());
  const output = clip(stripVTControlCharacters(start + end).trim(), MAX_OUTPUT_LENGTH);
  const held = exitCode ? await explainHeld(command, output, reach, ctx) : undefined;
  if (exitCode !== undefined) return { output: held ? `${output}\n[${held}]` : output, exitCode };
  return { output: `It was stopped after ${seconds} s (verify.check_seconds).\n${output}`.trim() };
}

const couldNotRun = (error: unknown, ctx: Context) => {
  ctx.signal.throwIfAborted();
  return { passed: false, output: `It could not run: ${messageOf(error)}` };
};

/** One that cannot run has not passed. */
export async function runCommand(command: string, ctx: Context): Promise<Check> {
  const about = { kind: 'command', name: command, chosenBy: 'user' } as const;
  try {
    const ran = await execute(command, ctx);
    return { ...about, passed: ran.exitCode === 0, ...ran };
  } catch (error) {
    return { ...about, ...couldNotRun(error, ctx) };
  }
}

export async function runExercise({ name, input }: { name: string; input: unknown }, ctx: Context): Promise<Check> {
  const about = { kind: 'exercise', name, chosenBy: 'model' } as const;
  try {
    await reachFor(`the exercise "${name}"`, ctx);
    const { passed, report } = await (await import('./exercise/perform.ts')).performAgain(input, ctx);
    return { ...about, passed, output: clip((await currentSecrets(ctx)).hide(report), MAX_OUTPUT_LENGTH) };
  } catch (error) {
    return { ...about, ...couldNotRun(error, ctx) };
  }
}
