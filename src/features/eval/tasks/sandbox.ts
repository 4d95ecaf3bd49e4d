import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Context, findPlace, HeddleError, Runner, type Scope, warning } from 'heddle/pack';
import { unlessAborted } from '../../../lib/async.ts';
import { oneLine, tail } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { makeScratchIn, removeScratch } from '../../../lib/scratch.ts';
import { keyOf, type Task } from './read-task.ts';

// Runs checkers and commands in scratch folders, out of the agent's reach.

/** It cannot be under Heddle's home, which no tool may touch. */
export interface Scratch extends Disposable {
  /** Holds `folder` and nothing else. */
  readonly parent: string;
  readonly folder: string;
}

const prefixFor = ({ home }: Context) => `heddle-trial-${keyOf(home).slice(0, 8)}-`;

/** A new folder with a copy of each source that exists, the later laid over the earlier. */
export function makeScratch(ctx: Context, sources: readonly (string | undefined)[] = []): Scratch {
  const parent = makeScratchIn(tmpdir(), prefixFor(ctx));
  const folder = join(parent, 'work');
  mkdirSync(folder);
  for (const source of sources) if (source && existsSync(source)) cpSync(source, folder, { recursive: true });
  return { parent, folder, [Symbol.dispose]: () => removeScratch(parent) };
}

/** A scope whose workspace is `folder`, and whose sandbox may also read `readable`. */
export const scopeIn = (ctx: Context, folder: string, readable: readonly string[] = []): Scope =>
  ctx.scope({
    place: findPlace(folder, folder),
    settings: [{ values: { sandbox: { read: readable } }, origin: () => 'eval tasks' }],
  });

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

  const late = Promise.withResolvers<undefined>();
  using _timer = setTimeout(() => late.resolve(undefined), seconds * 1000);
  const exitCode = await unlessAborted(Promise.race([child.exited, late.promise]), ctx.signal);
  ctx.signal.throwIfAborted();
  return { exitCode, output: output.trim() };
}

const PROBE_SECONDS = 60;
const FIRST_VISIBLE = 'for path; do if [ -e "$path" ]; then echo "$path"; exit 1; fi; done';

/** Whether commands run in the sandbox. Throws if no checker could run. */
export async function isSandboxed(ctx: Context): Promise<boolean> {
  const runner = await ctx.require(Runner);
  if (runner.kind === 'container') {
    const advice = 'Pass --sandbox auto, or run Heddle inside the container with --sandbox none.';
    throw new HeddleError('not_ready', `Trials cannot share a container, because each needs a fresh start. ${advice}`);
  }
  const problem = await runner.problem({ start: true });
  if (problem) throw new HeddleError('not_ready', `No checker can run, because ${problem}`);
  return runner.kind === 'sandbox';
}

/**
 * Whether the checkers and solutions are out of the agent's sight. A sandbox shows the system's folders, toolchains
 * and `sandbox.read`, so it is asked, and one that shows a task is refused.
 */
export async function hidesCheckers(tasks: readonly Task[], ctx: Context): Promise<boolean> {
  if (!(await isSandboxed(ctx))) {
    ctx.emit(warning('There is no sandbox, so the shell can read and change the checkers and the solutions.'));
    return false;
  }
  const secret = new Set(tasks.flatMap(({ folder, checker }) => [folder, ...checker.folders]));
  const argv = ['sh', '-c', FIRST_VISIBLE, 'sh', ...secret];
  const { exitCode, output } = await execute({ argv, seconds: PROBE_SECONDS }, ctx);
  if (exitCode === 0) return true;
  const advice = 'Move the tasks out of the system folders, the folders on the PATH, and those in sandbox.read.';
  throw new HeddleError(
    'not_ready',
    exitCode === 1
      ? `The sandbox shows ${output}, so the agent could read its checker. ${advice}`
      : `The sandbox could not run sh. See "heddle doctor". ${output}`,
  );
}

type Judgement = { readonly passed: boolean; readonly output: string } | { readonly reason: string };

export const endOf = (output: string): string => oneLine(tail(output, 200), 200);

/**
 * Judges the files in `work`, and an answer. The checker is copied only now, when every process of the run has ended,
 * into a new sandbox that holds it read-only.
 */
export async function runChecker(task: Task, work: Scratch, answer: string, outer: Context): Promise<Judgement> {
  const { folders, interpreter, script } = task.checker;
  try {
    using checker = makeScratch(outer, folders);
    // With the parent as the workspace, a heddle.toml that the run left behind is not read.
    await using ctx = scopeIn(outer, work.parent, [checker.folder]);
    const argv = [interpreter, join(checker.folder, script)];
    const seconds = task.checker_seconds;
    const { exitCode, output } = await execute({ argv, cwd: work.folder, input: answer, seconds }, ctx);
    if (exitCode === 0 || exitCode === 1) return { passed: exitCode === 0, output };
    if (exitCode === undefined) return { reason: `The checker was stopped after ${seconds} s, its checker_seconds.` };
    return { reason: `The checker exited with ${exitCode}, not 0 or 1. ${endOf(output)}`.trim() };
  } catch (error) {
    outer.signal.throwIfAborted();
    return { reason: `The checker could not start: ${messageOf(error)}` };
  }
}
