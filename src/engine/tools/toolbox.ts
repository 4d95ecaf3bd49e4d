import { type CallEvent, type Context, defineContextKey, type Event, forbiddenBy } from '../../kernel/index.ts';
import { clip } from '../../lib/clip.ts';
import { bracketedSpans, parseJson } from '../../lib/json.ts';
import { describeCall } from '../../lib/run.ts';
import {
  type Evidence,
  type Failed,
  failed,
  type KeptPicture,
  type LiveEvent,
  notice,
  type OfferedTool,
  type Permission,
  type Question,
} from '../../protocol/index.ts';
import { outputLimitOf } from '../../workspace/output.ts';
import { currentSecrets } from '../../workspace/secrets/secrets.ts';
import { type Hold, hooksOf, type Run } from '../hooks.ts';
import { Halt } from '../lease.ts';
import type { RunLog } from '../log.ts';
import { findMode, type Mode, modeNameOf } from '../modes.ts';
import { keepsFailing, MAX_FAILURES } from '../next.ts';
import { type Call, inputOf, type RunState } from '../state.ts';
import type { PromptPrefix } from '../window/prefix.ts';
import { askUser, MAX_QUESTIONS } from './ask-user.ts';
import { Catalogue, observationOf } from './catalogue.ts';

type Memory = RunState['memory'];

/** Bound while one of the model's calls runs. */
export const CurrentCall = defineContextKey<Call>('CurrentCall');

const MAX_AT_ONCE = 16;

const OUTCOME_UNKNOWN = failed(
  'outcome_unknown',
  'The run was interrupted during this call, so its outcome is unknown: it may have taken effect fully, partly or not at all. It was not run again. Check before you repeat it.',
);

/** Whether a call that was started before a crash or an abort is unsafe to run again. */
function mayHaveActed({ name, permissions = [], leftNoTrace }: Call, ctx: Context): boolean {
  if (ctx.command(name)?.resumable) return false;
  const isUndone = leftNoTrace && !ctx.command(name)?.nests;
  return permissions.some((permission) => permission !== 'read' && !(isUndone && permission === 'write'));
}

/** These come of what one request held, so a resume would meet them again. */
const FAULTS_OF_REQUEST = ['no_decision', 'context_overflow', 'request_rejected'];

/** How the run stops, if a call failed for want of budget or of a model. */
function haltFor({ code, reason: message }: Failed, { budget, state }: Run): Halt | undefined {
  if (code === 'budget_exhausted')
    return new Halt(code, budget.spent ?? budget.nearlySpent ?? budget.money?.cause ?? { code, message });
  return state.fault && !FAULTS_OF_REQUEST.includes(code) ? new Halt('failed', { code, message }) : undefined;
}

/** The paths that a call names, or may. */
async function pathsOf(call: Call, ctx: Context): Promise<readonly string[]> {
  const command = ctx.command(call.name);
  const input = command?.input.safeParse(inputOf(call)).data;
  return (input && ((await command.paths?.(input, ctx)) ?? command.mentions?.(input))) ?? [];
}

/** Runs the model's calls through `invoke`, and records what came of them. */
export class Toolbox {
  readonly #catalogue = new Catalogue();
  readonly #ctx: Context;
  readonly #log: RunLog;
  readonly #run: Run;

  constructor(run: Run, log: RunLog) {
    this.#run = run;
    this.#ctx = run.ctx;
    this.#log = log;
  }

  mode(): Promise<Mode> {
    return findMode(modeNameOf(this.#log.state), this.#ctx);
  }

  async offered(prefix: PromptPrefix | undefined): Promise<OfferedTool[]> {
    return this.#catalogue.offered(this.#log.state, [...(prefix?.tools.values() ?? [])], await this.#inMode());
  }

  async #inMode(): Promise<Context> {
    return (await this.mode()).readOnly ? this.#ctx.with({ guards: { readOnly: true } }) : this.#ctx;
  }

  /** Runs the first of the pending calls. If it only reads, so do all the reads that follow it, at the same time. */
  async runNext(pending: readonly Call[]): Promise<void> {
    const ctx = await this.#inMode();
    const [first] = pending;
    if (first && mayHaveActed(first, ctx)) {
      // Its start was shown by another process, so nothing on this screen would say which call the failure is of.
      this.#ctx.emit(notice(`Interrupted during: ${describeCall(first.name, inputOf(first))}`));
      return this.#perform(first, ctx, OUTCOME_UNKNOWN);
    }

    const batch: { call: Call; refusal?: Failed; memory?: Memory }[] = [];
    let onlyReads = true;
    for (const call of pending.slice(0, MAX_AT_ONCE)) {
      const refusal = this.#refusal(call);
      const permissions = (!refusal && (await ctx.permissionsOf(call.name, inputOf(call)))) || [];
      // Either may stop the run, so nothing runs beside it.
      const isAlone = call.name === askUser.name || ctx.command(call.name)?.resumable;
      const reads = !isAlone && permissions.every((permission) => permission === 'read');
      if (!reads && batch.length > 0) break;
      onlyReads = reads;
      const held = forbiddenBy(ctx.guards, permissions) ? undefined : await this.#holdOf(call, permissions);
      this.#log.record({ type: 'tool.started', index: call.index, permissions: held ? [] : permissions });
      batch.push({ call, refusal: refusal ?? held?.outcome, memory: held?.memory });
      if (!onlyReads) break;
    }
    // A read may safely run twice, so it need not wait for the disk. That halves the syncs of a reading step.
    await this.#log.flush({ sync: !onlyReads });
    await Promise.all(batch.map(({ call, refusal, memory }) => this.#perform(call, ctx, refusal, memory)));
  }

  async #holdOf(call: Call, permissions: readonly Permission[]): Promise<Hold | undefined> {
    for (const [, hooks] of await hooksOf(this.#ctx)) {
      const hold = await hooks.beforeCall?.(call, permissions, this.#run);
      if (hold) return hold;
    }
    return undefined;
  }

  /** Why a call must not even reach `invoke`, if so. */
  #refusal(call: Call): Failed | undefined {
    const malformed = call.args.trim() !== '' && parseJson(call.args) === undefined;
    // Never repaired: arguments that were cut off can be completed into ones that mean something else.
    if (call.cutOff || (malformed && bracketedSpans(call.args).some((span) => !span.closed))) {
      return failed(
        'cut_off',
        'This call was cut off before its end, so it was not run. Send it again, in smaller pieces if it is long.',
      );
    }
    if (malformed)
      return failed(
        'invalid_input',
        'The arguments are not valid JSON, so the call was not run. Send one JSON object.',
      );
    if (call.name === askUser.name && this.#log.state.questions >= MAX_QUESTIONS) {
      return failed(
        'too_many_questions',
        `You have asked ${MAX_QUESTIONS} questions, which is the limit. Decide for yourself, and say what you assumed.`,
      );
    }
    if (!keepsFailing(this.#log.state, call)) return undefined;
    return failed('repeated_failure', `Not run: this exact call has already failed ${MAX_FAILURES} times in a row.`);
  }

  async #perform(call: Call, ctx: Context, refusal: Failed | undefined, given: Memory = {}): Promise<void> {
    const files = new Set<string>();
    const memory = new Map(Object.entries(given));
    const notes: string[] = [];
    const pictures: KeptPicture[] = [];
    let evidence: Evidence | undefined;
    // A call that is interrupted while it waits for its own consent has not run, so a resume may run it.
    const unasked = () => this.#log.record({ type: 'tool.started', index: call.index, permissions: [] });
    const onEvent = (event: Event) => {
      const known = event as LiveEvent | CallEvent;
      if (known.type === 'call.remember') memory.set(known.key, known.value);
      else if (known.type === 'call.evidence') evidence = known.evidence;
      else if (known.type === 'call.picture') pictures.push(known.picture);
      else if (known.type === 'call.note') notes.push(known.text);
      else if (known.type !== 'file.changed' || !files.has(known.path)) this.#ctx.emit(event);
      if (known.type === 'file.changed') files.add(known.path);
      if (known.type === 'consent.asked' || known.type === 'consent.answered') this.#awaitConsent(call, known, unasked);
    };
    const secrets = await currentSecrets(ctx, await pathsOf(call, ctx).catch(() => []));
    const outcome =
      refusal ?? (await ctx.with({ onEvent, bind: [[CurrentCall, call]] }).invoke(call.name, inputOf(call)));
    if (call.name === askUser.name && outcome.kind === 'produced') {
      return this.#log.record({ type: 'asked', index: call.index, question: outcome.value as Question });
    }
    const halt = outcome.kind === 'failed' && ctx.command(call.name)?.resumable && haltFor(outcome, this.#run);
    if (halt) throw halt;
    if (files.size > 0) await secrets.refresh([...files]);
    const limit = outputLimitOf(this.#ctx);
    this.#log.record({
      type: 'tool.finished',
      index: call.index,
      outcome: outcome.kind,
      code: outcome.kind === 'failed' ? outcome.code : undefined,
      observation: clip(secrets.hide(observationOf(ctx.command(call.name), outcome)), limit),
      files: files.size > 0 ? [...files] : undefined,
      memory: memory.size > 0 ? Object.fromEntries(memory) : undefined,
      notes: notes.length > 0 ? notes : undefined,
      evidence,
      pictures: pictures.length > 0 ? pictures : undefined,
    });
    // The loop flushes before its next act. A slower call beside this one could hold that up for long.
    if (this.#log.state.calls.some((other) => other.permissions && !other.result)) await this.#log.flush();
  }

  #awaitConsent(call: Call, { type, command }: { type: string; command: string }, onAbort: () => void): void {
    const asking = type === 'consent.asked';
    this.#log.clock.wait(asking ? 1 : -1);
    if (command !== this.#ctx.command(call.name)?.name) return;
    if (asking) this.#ctx.signal.addEventListener('abort', onAbort);
    else this.#ctx.signal.removeEventListener('abort', onAbort);
  }
}
