import {
  type Context,
  CurrentRun,
  currentSecrets,
  defineService,
  notice,
  Runner,
  runOf,
  settingsFiles,
  snapshots,
  type Table,
  warning,
} from 'heddle/pack';
import { oneAtATime } from '../../../lib/async.ts';
import { clip, oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { scriptsOfLine } from '../../../lib/named-scripts.ts';
import { type Reply, readReply } from './protocol.ts';
import { EVENTS, type Hook, type HookEvent } from './settings.ts';

const DEFAULT_SECONDS = 60;
const MAX_OUTPUT_BYTES = 1_000_000;
const MAX_TOLD_LENGTH = 4000;
/** What a shell exits with if it cannot find or start the program. */
const NOT_STARTED = [126, 127];

/** Reads run side by side, but a snapshot is of one thing at a time. */
const turns = defineService('run', () => oneAtATime((work: () => Promise<Ended>) => work()));
const warned = defineService('run', () => new Set<string>());

interface Ended {
  readonly code: number;
  readonly stdout: string;
  readonly stderr: string;
}

/** Throws why the hook could not be run to its end. */
async function execute(
  { command, host, timeout = DEFAULT_SECONDS }: Hook,
  payload: Table,
  ctx: Context,
): Promise<Ended> {
  const root = ctx.place.workspace as string;
  const runner = await ctx.require(Runner);
  const readOnly = !host && ctx.guards.readOnly && runner.hasReadOnly;
  const problem = !(host && runner.kind === 'sandbox') && (await runner.problem({ start: true, readOnly }));
  if (problem) throw new Error(`${problem} To run the hook on this machine, give it host = true.`);
  await (await ctx.require(settingsFiles)).checkScripts(scriptsOfLine(command, root));

  const output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  const sizes = { stdout: 0, stderr: 0 };
  const child = await runner.spawn({
    argv: ['sh', '-c', 'exec "$(command -v bash || echo sh)" -c "$1"', 'sh', command],
    env: { CLAUDE_PROJECT_DIR: root },
    unconfined: host,
    readOnly,
    onOutput(data, stream) {
      if (sizes[stream] < MAX_OUTPUT_BYTES) output[stream].push(data);
      sizes[stream] += data.length;
    },
  });
  child.write(`${JSON.stringify(payload)}\n`);
  child.endInput();
  const limit = AbortSignal.timeout(Math.ceil(timeout * 1000));
  const signal = AbortSignal.any([ctx.signal, limit]);
  const stop = () => void child.kill();
  signal.addEventListener('abort', stop);
  if (signal.aborted) stop();
  const code = await child.exited.finally(() => signal.removeEventListener('abort', stop));
  if (limit.aborted) throw new Error(`It was stopped after ${timeout} s. Give it a larger timeout.`);
  const [stdout, stderr] = [Buffer.concat(output.stdout).toString(), Buffer.concat(output.stderr).toString()];
  if (NOT_STARTED.includes(code)) throw new Error(stderr.trim() || 'Its program could not be started.');
  return { code, stdout, stderr };
}

/** What a hook changes belongs to the step that it follows or precedes, so undo takes it back with that. */
async function recorded(work: () => Promise<Ended>, ctx: Context): Promise<Ended> {
  const run = ctx.bound(CurrentRun);
  if (!run || ctx.guards.readOnly) return work();
  return (await ctx.require(snapshots)).step({ runId: run.runId, step: run.step }, ctx, work);
}

/** Runs one hook, and tells the person what they must know. `fault` is why it could give no reply. */
export async function runHook(
  event: HookEvent,
  hook: Hook,
  fields: Table,
  ctx: Context,
): Promise<Reply & { readonly fault?: string }> {
  const secrets = await currentSecrets(ctx);
  const told = (text: string | undefined) => text && clip(secrets.hide(text), MAX_TOLD_LENGTH);
  // Nobody hears the events of a veto's own context.
  const { emit } = runOf(ctx)?.ctx ?? ctx;
  const name = `The ${event} hook "${oneLine(secrets.hide(hook.command), 80)}"`;
  const said = await ctx.require(warned);
  const warnOnce = (text: string) => said.has(text) || (said.add(text) && emit(warning(text)));
  const payload = {
    session_id: ctx.bound(CurrentRun)?.sessionId ?? '',
    cwd: ctx.place.workspace,
    permission_mode: ctx.guards.readOnly ? 'plan' : 'default',
    hook_event_name: EVENTS[event],
    ...fields,
  };
  try {
    const { code, stdout, stderr } = await (await ctx.require(turns))(() =>
      recorded(() => execute(hook, payload, ctx), ctx),
    );
    ctx.signal.throwIfAborted();
    const { objection, question, context, message, halts } = readReply(code, stdout, stderr);
    if (code !== 0 && !objection)
      warnOnce(`${name} exited with ${code}, which blocks nothing. ${oneLine(secrets.hide(stderr), 300)}`.trim());
    if (message) emit(notice(oneLine(secrets.hide(message), 500)));
    if (objection && event !== 'before_tool') emit(notice(`${name} says: ${oneLine(secrets.hide(objection), 200)}`));
    return { objection: told(objection), question: told(question), context: told(context), halts };
  } catch (error) {
    ctx.signal.throwIfAborted();
    const effect = event === 'before_tool' ? ', so the calls that it guards are refused' : '';
    const fault = `${name} could not run${effect}. ${oneLine(secrets.hide(messageOf(error)), 500)}`;
    warnOnce(fault);
    return { fault };
  }
}
