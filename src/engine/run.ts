import { type Context, defineContract } from '../kernel/index.ts';
import type { Decision, Instructions, JournalEvent, Permission } from '../protocol/index.ts';
import { Journal } from '../store/journal.ts';
import { budgetOf } from './budget.ts';
import { hooksOf, type Run } from './hooks.ts';
import type { RunLog } from './log.ts';
import type { Call } from './state.ts';
import { Toolbox } from './tools.ts';
import { Conversation } from './window/conversation.ts';
import type { Earlier } from './window/earlier.ts';

/** In place of a model's name, on the decisions that code makes. */
const BY_CODE = 'heddle';

/** A `Run` as the engine sees it, with the parts that hooks do not need. */
export class ActiveRun implements Run {
  readonly log: RunLog;
  readonly ctx: Context;
  readonly parent: ActiveRun | undefined;
  readonly previousTurn: Run['previousTurn'];
  readonly instructions: Instructions;
  readonly tools: Toolbox;
  readonly conversation: Conversation;

  constructor(parts: { log: RunLog; ctx: Context; earlier: Earlier; instructions: Instructions; parent?: ActiveRun }) {
    const { log, ctx, earlier } = parts;
    this.log = log;
    this.ctx = ctx;
    this.parent = parts.parent;
    this.previousTurn = earlier.previousTurn;
    this.instructions = parts.instructions;
    this.tools = new Toolbox(ctx, log, (call, permissions) => this.#holdOf(call, permissions));
    this.conversation = new Conversation(log, earlier, ctx);
  }

  get id() {
    return this.log.runId;
  }

  get state() {
    return this.log.state;
  }

  get budget() {
    return budgetOf(this.log, this.ctx);
  }

  record(event: JournalEvent) {
    this.log.record(event);
  }

  flush() {
    return this.log.flush();
  }

  async entries() {
    await this.flush();
    return (await this.ctx.require(Journal)).read(this.id);
  }

  earlier() {
    return this.conversation.earlier();
  }

  async call(name: string, input: object) {
    this.#decide({ type: 'call', id: `call_${this.log.seq}`, name, args: JSON.stringify(input) });
    await this.tools.runNext(this.state.calls);
    return this.state.calls[0]?.result ?? { failed: true, text: 'The call did not finish.' };
  }

  answer(text: string) {
    this.#decide({ type: 'text', text });
  }

  #decide(part: Decision['parts'][number]): void {
    this.record({ type: 'decided', model: BY_CODE, tier: 'native', finish: 'stop', parts: [part] });
  }

  async #holdOf(call: Call, permissions: readonly Permission[]) {
    for (const [, hooks] of await hooksOf(this.ctx)) {
      const hold = await hooks.beforeCall?.(call, permissions, this);
      if (hold) return hold;
    }
    return undefined;
  }
}

/** Bound in a run's scope, for the children that its calls start. */
export const ParentRun = defineContract<ActiveRun>('ParentRun');
