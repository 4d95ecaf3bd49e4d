import { StringDecoder } from 'node:string_decoder';
import { stripVTControlCharacters } from 'node:util';
import {
  type Context,
  currentSecrets,
  explainHeld,
  type LiveEvent,
  MAX_LIVE_CHARACTERS,
  type Reach,
  Runner,
  type SpawnOptions,
} from 'heddle/pack';
import { clip, tail } from '../../../lib/clip.ts';
import type { SuiteRun } from './suite-run.ts';

const MAX_OUTPUT_LENGTH = 4000;
const MAX_COLLECT_SECONDS = 30;

interface Options {
  readonly reach: Reach;
  readonly seconds: number;
  /** Test files, relative to the workspace. A runner that cannot keep to them runs more. */
  readonly only?: readonly string[];
  readonly quiet?: boolean;
}

/** Gives the exit code, or nothing if it was stopped. Either way, all that it started has ended. */
async function execute(runner: Runner, options: SpawnOptions, seconds: number, signal?: AbortSignal) {
  const process = await runner.spawn(options);
  process.endInput();
  const stopped = Promise.withResolvers<undefined>();
  const stop = () => stopped.resolve(undefined);
  const timer = setTimeout(stop, seconds * 1000);
  signal?.addEventListener('abort', stop);
  const exitCode = signal?.aborted ? undefined : await Promise.race([process.exited, stopped.promise]);
  clearTimeout(timer);
  signal?.removeEventListener('abort', stop);
  await process.kill();
  return exitCode;
}

function firstBytes(limit: number) {
  const chunks: Buffer[] = [];
  let size = 0;
  return {
    add(data: Buffer) {
      if (size < limit) chunks.push(data);
      size += data.length;
    },
    text: () => Buffer.concat(chunks).toString(),
  };
}

async function runOnce(command: string, { reach, seconds, only = [], quiet }: Options, ctx: Context) {
  const [{ HookFolder, MAX_REPORT_BYTES }, { readReports }] = await Promise.all([
    import('./hook-folder.ts'),
    import('./read-reports.ts'),
  ]);
  const runner = await ctx.require(Runner);
  const secrets = await currentSecrets(ctx);
  const hiding = secrets.stream();
  const decoder = new StringDecoder();
  let [start, end, shown] = ['', '', 0];
  const take = (text: string) => {
    if (!text) return;
    if (start.length < MAX_OUTPUT_LENGTH) start += text;
    else end = tail(end + text, MAX_OUTPUT_LENGTH);
    const live = tail(text, MAX_OUTPUT_LENGTH);
    shown += live.length;
    if (!quiet && shown <= MAX_LIVE_CHARACTERS) ctx.emit<LiveEvent>({ type: 'output.delta', text: live });
  };
  const [printed, collected] = [firstBytes(MAX_REPORT_BYTES), firstBytes(MAX_REPORT_BYTES)];
  const onOutput = (data: Buffer) => {
    printed.add(data);
    take(hiding.push(decoder.write(data)));
  };

  const folder = new HookFolder();
  const exitCode = await execute(runner, { ...folder.run(command, only), ...reach, onOutput }, seconds, ctx.signal);
  const onReport: SpawnOptions['onOutput'] = (data, stream) => stream === 'stdout' && collected.add(data);
  await execute(runner, { ...folder.collect(), ...reach, onOutput: onReport }, MAX_COLLECT_SECONDS).finally(() =>
    ctx.signal.throwIfAborted(),
  );

  take(hiding.flush());
  const output = clip(stripVTControlCharacters(start + end).trim(), MAX_OUTPUT_LENGTH);
  const held = exitCode ? await explainHeld(command, output, reach, ctx) : undefined;
  const ended = { output: held ? `${output}\n[${held}]` : output, ...(exitCode !== undefined && { exitCode }) };
  const hide = (text: string) => secrets.hide(text);
  const results = await readReports({ ...ended, ...folder.read(collected.text()), printed: printed.text(), hide });
  return { ...results, ...ended };
}

/** Runs any command, and reads each test's result from the test runners that it starts. */
export async function runSuite(command: string, options: Options, ctx: Context): Promise<SuiteRun> {
  const began = performance.now();
  const elapsed = () => (performance.now() - began) / 1000;
  const run = await runOnce(command, options, ctx);
  return { ...run, seconds: elapsed() };
}
