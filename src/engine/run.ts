import { type Context, defineContextKey } from '../kernel/index.ts';
import { type Instructions, type JournalEvent, textOf } from '../protocol/index.ts';
import { readHistory } from '../store/history.ts';
import { Journal } from '../store/journal.ts';
import { Account } from './account.ts';
import type { Run } from './hooks.ts';
import type { RunLog } from './log.ts';
import { Sight } from './pictures/sight.ts';
import { Toolbox } from './tools/toolbox.ts';
import { Conversation } from './window/conversation.ts';
import type { EarlierTurns } from './window/load-earlier.ts';

/** In place of a model's name, on the decisions that code makes. */
const BY_CODE = 'heddle';

/** A `Run` as the engine sees it, with the parts that hooks do not need. */
export class ActiveRun implements Run {
  readonly log: RunLog;
  readonly ctx: Context;
  readonly parent: ActiveRun | undefined;
  readonly previousTurn: Run['previousTurn'];
  readonly instructions: Instructions;
  readonly account: Account;
  readonly tools: Toolbox;
  readonly conversation: Conversation;
  readonly sight: Sight;

  constructor(parts: {
    log: RunLog;
    ctx: Context;
    earlier: EarlierTurns;
    instructions: Instructions;
    parent?: ActiveRun;
  }) {
    const { log, ctx, earlier } = parts;
    this.log = log;
    this.ctx = ctx;
    this.parent = parts.parent;
    this.previousTurn = earlier.previousTurn;
    this.instructions = parts.instructions;
    this.account = new Account(log, ctx, parts.parent?.account);
    this.tools = new Toolbox(this, log);
    this.conversation = new Conversation(log, earlier, ctx);
    this.sight = new Sight(this, earlier);
  }

  get id() {
    return this.log.runId;
  }

  get state() {
    return this.log.state;
  }

  get budget() {
    return this.account.budget;
  }

  /** Whose model makes the next decision. */
  async role() {
    return this.state.start.role ?? (await this.tools.mode()).role;
  }

  record(event: JournalEvent) {
    this.log.record(event);
  }

  flush() {
    return this.log.flush();
  }

  async entries() {
    await this.flush();
    return readHistory(await this.ctx.require(Journal), this.id);
  }

  earlier() {
    return this.conversation.earlier();
  }

  async showsNote(text: string) {
    return (await this.conversation.messages()).some(
      ({ role, parts }) => role === 'user' && textOf(parts).includes(text),
    );
  }

  answer(text: string) {
    this.record({ type: 'decided', model: BY_CODE, tier: 'native', finish: 'stop', parts: [{ type: 'text', text }] });
  }
}

/** Bound in a run's scope, for the children that its calls start. */
export const ThisRun = defineContextKey<ActiveRun>('ThisRun');

/** The run whose model made a call. A command that a person calls directly has none. */
export const runOf = (ctx: Context): Run | undefined => ctx.bound(ThisRun);
