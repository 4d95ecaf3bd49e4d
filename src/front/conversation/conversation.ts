import { Mode } from '../../engine/modes.ts';
import {
  type Command,
  FrontEnd,
  HeddleError,
  type Layer,
  requireAll,
  type Scope,
  type ScopeChanges,
  surfacesOf,
  toFailure,
  valueIfAny,
} from '../../kernel/index.ts';
import { oneAtATime } from '../../lib/async.ts';
import { suggest } from '../../lib/suggest.ts';
import {
  type Approve,
  type Outcome,
  produced,
  type RunEvent,
  type RunRecord,
  type RunResult,
} from '../../protocol/index.ts';
import { Runner } from '../../workspace/runner.ts';
import { exitCodeOf, explain, renderValue } from '../cli/explain.ts';
import { invokeForClient } from '../invoke-for-client.ts';
import type { Start } from '../program.ts';
import { askConsent } from './ask-consent.ts';
import { mentionsIn } from './mentions.ts';
import { Usage } from './tallies.ts';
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

/** One person's conversation: which session it is in, and what is under way. All work is done by commands. */
export class Conversation implements AsyncDisposable {
  readonly view: View;
  readonly commands: readonly Command[];
  /** The model of the latest run, or else of the next. */
  model: string | undefined;
  /** The mode that the run under way is in, which may have switched. */
  activeMode: string | undefined;
  /** Where commands run, in words. */
  sandbox: string | undefined;
  usage = new Usage();
  /** What each new run is given. */
  readonly flags: Record<string, unknown>;
  /** Said during a run, and not yet taken in by it. */
  readonly queued: string[] = [];
  /** What the person has done that the next turn should know of. */
  readonly notes: string[] = [];
  /** As the command line would give it, for the latest work. */
  exitCode = 0;
  /** How the latest work ended, if it was a run. */
  result: RunResult | undefined;
  hasLeft = false;
  readonly #host: Scope;
  readonly #options: Options;
  /** Set while a command that the person typed has their consent already. */
  #isConsented = false;
  #work: { stop: AbortController; done: Promise<void> } | undefined;

  constructor(
    { program, shared, input: { resume: _, goal: _first, ...flags } }: Start,
    view: View,
    options: Options = {},
  ) {
    this.view = view;
    this.commands = program.commands;
    this.flags = flags;
    this.#options = options;
    const ask: Approve = options.approve ?? ((request, { signal }) => askConsent(request, view, signal));
    const approve = view.isAttended ? oneAtATime(ask) : undefined;
    this.#host = program.open({
      cwd: options.cwd,
      workspace: shared.workspace,
      trust: shared.trust,
      approve:
        approve && ((request, options) => (this.#isConsented && request.caller === 'cli') || approve(request, options)),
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

  /** The mode of the next runs. */
  get mode(): string {
    return String(this.flags.mode ?? 'solve');
  }

  /** The registry's commands that a slash can name. A conversation has its own ways to run and to resume. */
  get offered(): Command[] {
    return this.commands.filter(
      (command) => surfacesOf(command).includes('cli') && !['run', 'resume'].includes(command.name),
    );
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
        this.activeMode = undefined;
      });
    this.#work = { stop, done };
    return done;
  }

  interrupt(): void {
    this.#work?.stop.abort();
  }

  /** Runs a command as the person, in a scope of its own, so that it sees the settings as they are now. */
  async invoke(name: string, input: object, changes: ScopeChanges = {}): Promise<Outcome> {
    const settings = [...(this.#options.settings ?? []), ...(changes.settings ?? [])];
    await using scope = this.#host.scope({
      signal: this.signal,
      onEvent: (event) => this.view.show(event as RunEvent),
      ...changes,
      settings,
    });
    scope.bind(FrontEnd, {
      inPerson: true,
      ask: ({ text: title, choices }, signal) =>
        this.view.choose(
          {
            title,
            choices: choices.map((value) => ({ value, label: value })),
            typing: 'answer',
            escape: 'answer later',
          },
          signal,
        ),
      inbox: {
        messages: () => this.queued.splice(0),
        news: () => this.notes.splice(0),
        mentions: (message) => mentionsIn(message, [this.workspace ?? scope.cwd, scope.cwd]),
      },
      showsDiffs: this.#options.showsDiffs,
    });
    return await (this.#options.isServed ? invokeForClient(scope, name, input) : scope.invoke(name, input));
  }

  /** A command's value, or undefined if it found nothing. A failure is thrown. */
  async value<Value>(name: string, input: object = {}, changes?: ScopeChanges): Promise<Value | undefined> {
    return valueIfAny(await this.invoke(name, input, changes));
  }

  /** Runs a command and shows its outcome. With `yes`, the person has consented by typing it. */
  async perform(name: string, input: object, yes = false, render = renderValue): Promise<Outcome> {
    const { view } = this;
    this.#isConsented = yes;
    const outcome = await this.invoke(name, input).finally(() => {
      this.#isConsented = false;
    });
    const command = this.command(name);
    if (outcome.kind === 'failed') view.say(explain(outcome, command), 'error');
    else if (outcome.kind === 'nothing') view.say(outcome.reason, 'dim');
    else {
      const text = render(command, outcome.value);
      view.print(text, text.startsWith('diff --git ') ? 'patch' : 'plain');
      const summary = command?.cli?.summary?.(outcome.value);
      if (summary) view.say(summary.replace(/\bheddle runs (?=(?:un|re)do )/g, '/'), 'dim');
    }
    this.exitCode = exitCodeOf(outcome, command, input);
    return outcome;
  }

  /** Starts a new turn. */
  run(goal: string, session = this.session): Promise<void> {
    return this.#drive('run', { ...this.flags, session, goal });
  }

  /** Resumes a run with those of the conversation's flags that a resume takes. */
  async resume(run: string, more: object = {}): Promise<void> {
    const taken = this.command('resume')?.input.shape ?? {};
    const flags = Object.entries(this.flags).filter(([name]) => Object.hasOwn(taken, name));
    // A resume takes no mode, but the choice of one that changes nothing is a guard.
    const { readOnly } = (await this.modes()).get(this.mode) ?? {};
    return this.#drive('resume', { ...Object.fromEntries(flags), ...more, ...(readOnly && { readOnly }), run });
  }

  /** This session's runs, newest first. */
  async turns(): Promise<RunRecord[]> {
    const { session } = this;
    return (session && (await this.value<{ runs: RunRecord[] }>('runs list', { session }))?.runs) || [];
  }

  /** Leaves the session for another, or for a new one. */
  enter(session: string | undefined): void {
    this.flags.session = session;
    this.notes.length = 0;
    this.usage = new Usage();
  }

  async modes(): Promise<Map<string, Mode>> {
    return new Map(await requireAll(this.#host, Mode));
  }

  /** Throws if there is no such mode. */
  checkMode(mode: string): string {
    const names = this.#host.names(Mode);
    if (names.includes(mode)) return mode;
    throw new HeddleError('invalid_input', `There is no mode "${mode}". ${suggest(mode, names)}`);
  }

  /** Finds where commands would run, without starting anything. */
  async findSandbox(): Promise<void> {
    if (this.workspace === null) return;
    const values = { sandbox: { mode: this.flags.sandbox, network: this.flags.sandboxNetwork } };
    await using scope = this.#host.scope({ settings: [{ values, origin: () => 'A flag' }] });
    const runner = await scope.require(Runner);
    const isSandboxed = runner.kind === 'sandbox' && !(await runner.problem({ start: false }));
    const sandbox = runner.hasNetwork ? 'sandbox with network' : 'sandbox';
    this.sandbox = runner.kind === 'container' ? 'container' : isSandboxed ? sandbox : 'no sandbox';
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.interrupt();
    await this.#work?.done;
    await this.#host[Symbol.asyncDispose]();
  }

  /** What was said too late to steer it stays queued. */
  async #drive(name: 'run' | 'resume', input: object): Promise<void> {
    // Other commands show runs too, such as "runs events", and those are not this conversation's.
    this.result = await this.value<RunResult>(name, input, { onEvent: (event) => this.#see(event as RunEvent) });
    this.exitCode = exitCodeOf(produced(this.result), this.command(name), input);
  }

  #see(event: RunEvent): void {
    if (event.type === 'run.started' || event.type === 'run.resumed') {
      this.flags.session = event.sessionId;
      // These go with the first message alone.
      if (event.type === 'run.started') delete this.flags.attach;
      this.model = event.model;
    }
    if (event.type === 'step') this.activeMode = event.mode;
    this.usage.see(event);
    this.view.show(event);
  }
}
