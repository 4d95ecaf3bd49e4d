import { resolve } from 'node:path';
import {
  type Command,
  FrontEnd,
  frontEndOf,
  HeddleError,
  type Scope,
  type ScopeChanges,
  StandingConsent,
} from '../kernel/index.ts';
import { realFolder } from '../lib/paths.ts';
import type { Outcome } from '../protocol/index.ts';
import { invokeForClient } from './invoke-for-client.ts';
import type { Start } from './program.ts';

/** Gives out a place until it is disposed, and refuses any beyond `max` at once. */
export function slots(max: number, what: string): () => Disposable {
  let taken = 0;
  return () => {
    if (taken >= max)
      throw new HeddleError('too_many', `This server is at its limit of ${what} at once (${max}). Try again shortly.`);
    taken++;
    return { [Symbol.dispose]: () => void taken-- };
  };
}

/** These are `write` only because of the run that they steer, which gets the server's guards by its flags. */
const STEERING = ['run', 'resume', 'runs cancel'];

/** When the server closes, this outlasts the runs by long enough to pass on their results. */
const FOLLOWING = 'runs events';
const LAST_EVENTS_MS = 500;

interface Options {
  /** The most runs that may go at once. */
  readonly maxRuns?: number;
  /** The server's own, which no command or journal may hold. */
  readonly secrets?: readonly string[];
}

/** One workspace, as a server's clients reach it. No person is at hand, so nothing can be consented to. */
export class ServedWorkspace implements AsyncDisposable {
  readonly #host: Scope;
  readonly #surface: 'http' | 'mcp';
  readonly #flags: Start['input'];
  readonly #options: Options;
  readonly #closing = new AbortController();
  readonly #closed = new AbortController();
  /** The calls under way, with their commands. */
  readonly #active = new Map<Promise<unknown>, string>();
  readonly #takeSlot: () => Disposable;

  /** `input` holds flags of `run` alone. */
  constructor({ program, shared, input }: Start, surface: 'http' | 'mcp', options: Options = {}) {
    this.#host = program.open({ workspace: shared.workspace, trust: shared.trust });
    this.#host.bind(FrontEnd, { sharedFilesAreClients: surface === 'mcp' });
    this.#surface = surface;
    this.#flags = input;
    this.#options = options;
    this.#takeSlot = slots(options.maxRuns ?? Infinity, 'runs');
  }

  get home(): string {
    return this.#host.home;
  }

  get workspace(): string | null {
    return this.#host.place.workspace;
  }

  /** A scope that sees the settings as they are now. */
  scope(changes: Pick<ScopeChanges, 'signal' | 'onEvent'> = {}, command = ''): Scope {
    const { readOnly, network, model, sandbox } = this.#flags;
    const guards = { readOnly: readOnly === true || this.#host.place.readOnly, noNetwork: network === false };
    const steers = STEERING.includes(command);
    const values = steers ? {} : { models: { default: model }, sandbox: { mode: sandbox } };
    const { place, cwd } = this.#host;
    const extraDirs = [this.#flags.addDir ?? []].flat().map((folder) => realFolder(resolve(cwd, String(folder))));
    const scope = this.#host.with({ signal: (command === FOLLOWING ? this.#closed : this.#closing).signal }).scope({
      ...changes,
      caller: this.#surface,
      place: steers ? place : { ...place, extraDirs },
      guards: steers ? {} : guards,
      settings: [{ values, secrets: this.#options.secrets, origin: () => 'A flag' }],
    });
    scope.bind(FrontEnd, { ...frontEndOf(this.#host), servedFlags: this.#flags, takeSlot: this.#takeSlot });
    return scope;
  }

  /** The commands of which a client could be allowed some call. Throws if the settings are bad. */
  async commands(): Promise<Command[]> {
    await using guarded = this.scope();
    await using steering = this.scope({}, 'run');
    await guarded.configuration();
    // A bad rule would fail every run.
    await using ruled = guarded.scope({
      settings: [{ values: { consent: { allow: this.#flags.allow } }, origin: () => '--allow' }],
    });
    await ruled.require(StandingConsent);
    const allowed = await guarded.catalogue();
    return (await steering.catalogue()).filter(
      (command) => allowed.includes(command) || STEERING.includes(command.name),
    );
  }

  /** It rejects only if it is cancelled. */
  invoke(name: string, input: unknown, changes?: Pick<ScopeChanges, 'signal' | 'onEvent'>): Promise<Outcome> {
    const inScope = async () => {
      await using scope = this.scope(changes, this.#host.command(name)?.name);
      return await invokeForClient(scope, name, input);
    };
    const outcome = inScope().finally(() => this.#active.delete(outcome));
    this.#active.set(outcome, name);
    return outcome;
  }

  /** Cancels what is running, resumably, and waits for it to stop. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#closing.abort();
    await Promise.allSettled([...this.#active].flatMap(([call, name]) => (name === FOLLOWING ? [] : call)));
    const timer = setTimeout(() => this.#closed.abort(), LAST_EVENTS_MS);
    await Promise.allSettled(this.#active.keys());
    clearTimeout(timer);
    this.#closed.abort();
    await this.#host[Symbol.asyncDispose]();
  }
}
