import {
  type Command,
  type Contract,
  type Event,
  FrontEnd,
  type Layer,
  type Scope,
  type ScopeChanges,
  toFailure,
  valueIfAny,
} from '../../kernel/index.ts';
import { type Approve, type Outcome, produced, type RunEvent, type RunResult } from '../../protocol/index.ts';
import { Runner } from '../../workspace/runner.ts';
import { exitCodeOf } from '../cli/explain.ts';
import { invokeForClient } from '../for-client.ts';
import type { Start } from '../program.ts';
import { approverFor, askerFor, inTurn } from './asking.ts';
import type { View } from './view.ts';

interface Options {
  readonly showsDiffs?: boolean;
  /** Another program shows the conversation, so secrets are hidden from it. */
  readonly isServed?: boolean;
  /** In place of the process's own folder. */
  readonly cwd?: string;
  /** In place of asking through the view's choices. */
  readonly approve?: Approve;
  /** Every command sees these, over the files and the environment. */
  readonly settings?: readonly Layer[];
}

export interface Status {
  model?: string;
  mode: string;
  /** The share of the window that the latest request took. */
  context?: number;
  sandbox?: string;
}

/** One person's conversation: which session it is in, and what is under way. All work is done by commands. */
export class Conversation implements AsyncDisposable {
  readonly view: View;
  readonly commands: readonly Command[];
  readonly status: Status;
  /** What each new run is given. */
  readonly flags: Record<string, unknown>;
  /** Said during a run, and not yet taken in by it. */
  readonly queued: string[] = [];
  /** What the person has done that the next turn should know of. */
  readonly news: string[] = [];
  /** In dollars, by run. Null where a price is unknown. */
  readonly costs = new Map<string, number | null>();
  /** As the command line would give it, for the latest work. */
  exitCode = 0;
  /** How the latest work ended, if it was a run. */
  result: RunResult | undefined;
  hasLeft = false;
  /** Set while a command that the person typed has their consent already. */
  isConsented = false;
  readonly #host: Scope;
  readonly #showsDiffs: boolean;
  readonly #isServed: boolean;
  readonly #settings: readonly Layer[];
  #work: { stop: AbortController; done: Promise<void> } | undefined;

  constructor({ program, shared, input: { resume: _, ...flags } }: Start, view: View, options: Options = {}) {
    this.view = view;
    this.commands = program.commands;
    this.flags = flags;
    this.status = { mode: String(flags.mode ?? 'solve') };
    this.#showsDiffs = options.showsDiffs ?? false;
    this.#isServed = options.isServed ?? false;
    this.#settings = options.settings ?? [];
    const approve = view.isAttended ? inTurn(options.approve ?? approverFor(view)) : undefined;
    this.#host = program.open({
      cwd: options.cwd,
      workspace: shared.workspace,
      trust: shared.trust,
      approve:
        approve && ((request, options) => (this.isConsented && request.caller === 'cli') || approve(request, options)),
    });
  }

  get workspace(): string | null {
    return this.#host.place.workspace;
  }

  get isBusy(): boolean {
    return this.#work !== undefined;
  }

  get session(): string | undefined {
    return this.flags.session as string | undefined;
  }

  /** That of the work under way. */
  get signal(): AbortSignal {
    return this.#work?.stop.signal ?? this.#host.signal;
  }

  command(name: string): Command | undefined {
    return this.#host.command(name);
  }

  /** Does one thing at a time, and reports what goes wrong with it. */
  work(task: () => Promise<void>): Promise<void> {
    const stop = new AbortController();
    this.exitCode = 0;
    this.result = undefined;
    const done = Promise.resolve()
      .then(task)
      .catch((error) => {
        this.exitCode = exitCodeOf(toFailure(error));
        if (stop.signal.aborted) this.view.say('Interrupted.', 'dim');
        else this.view.say(toFailure(error).reason, 'error');
      })
      .finally(() => {
        this.#work = undefined;
      });
    this.#work = { stop, done };
    return done;
  }

  interrupt(): void {
    this.#work?.stop.abort();
  }

  /** Runs a command as the person, in a scope of its own, so that it sees the settings as they are now. */
  async invoke(name: string, input: object, changes: ScopeChanges = {}): Promise<Outcome> {
    const settings = [...this.#settings, ...(changes.settings ?? [])];
    await using scope = this.#host.scope({
      signal: this.signal,
      onEvent: (event) => this.view.show(event),
      ...changes,
      settings,
    });
    scope.bind(FrontEnd, {
      inPerson: true,
      ask: askerFor(this.view),
      inbox: { messages: () => this.queued.splice(0), news: () => this.news.splice(0) },
      showsDiffs: this.#showsDiffs,
    });
    return await (this.#isServed ? invokeForClient(scope, name, input) : scope.invoke(name, input));
  }

  /** A command's value, or undefined if it found nothing. A failure is thrown. */
  async value<Value>(name: string, input: object = {}, changes?: ScopeChanges): Promise<Value | undefined> {
    return valueIfAny(await this.invoke(name, input, changes));
  }

  /** Starts a run or resumes one. What was said too late to steer it stays queued. */
  async drive(name: 'run' | 'resume', input: object): Promise<void> {
    // Other commands show runs too, such as "runs events", and those are not this conversation's.
    this.result = await this.value<RunResult>(name, input, { onEvent: (event) => this.#see(event) });
    this.exitCode = exitCodeOf(produced(this.result), this.command(name), input);
  }

  /** Leaves the session for another, or for a new one. */
  enter(session: string | undefined): void {
    this.flags.session = session;
    this.status.context = undefined;
    this.news.length = 0;
    this.costs.clear();
  }

  async provided<T>(contract: Contract<T>): Promise<(readonly [name: string, T])[]> {
    return Promise.all(
      this.#host.names(contract).map(async (name) => [name, await this.#host.require(contract, name)] as const),
    );
  }

  /** Finds where commands would run, without starting anything. */
  async findSandbox(): Promise<void> {
    if (this.workspace === null) return;
    const values = { sandbox: { mode: this.flags.sandbox, network: this.flags.sandboxNetwork } };
    await using scope = this.#host.scope({ settings: [{ values, origin: () => 'A flag' }] });
    const runner = await scope.require(Runner);
    const isSandboxed = runner.kind === 'sandbox' && !(await runner.problem({ start: false }));
    const sandbox = runner.hasNetwork ? 'sandbox with network' : 'sandbox';
    this.status.sandbox = runner.kind === 'container' ? 'container' : isSandboxed ? sandbox : 'no sandbox';
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.interrupt();
    await this.#work?.done;
    await this.#host[Symbol.asyncDispose]();
  }

  #see(raw: Event): void {
    const event = raw as RunEvent;
    if (event.type === 'run.started' || event.type === 'run.resumed') {
      this.flags.session = event.sessionId;
      this.status.model = event.model;
    } else if (event.type === 'step') {
      this.status.mode = event.mode;
      if (event.context) this.status.context = event.context.tokens / event.context.window;
      this.costs.set(event.runId, event.costUsd);
    } else if (event.type === 'result') {
      this.status.mode = String(this.flags.mode ?? 'solve');
      if (event.usage.inputTokens > 0) this.costs.set(event.runId, event.usage.costUsd);
    }
    this.view.show(raw);
  }
}
