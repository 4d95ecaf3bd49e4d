import { EventEmitter, on } from 'node:events';
import { SharedBudget } from './engine/budget.ts';
import { assemble, boot, type OpenOptions } from './host.ts';
import { type Event, HeddleError, type Invoke, messageOf, sourcesOf, toolName, valueFrom } from './kernel/index.ts';
import { suggest } from './lib/suggest.ts';
import type { Effort, LiveEvent, Outcome, RunEvent, RunResult } from './protocol/index.ts';

export interface InvokeOptions {
  readonly signal?: AbortSignal;
  onEvent?(event: LiveEvent | RunEvent): void;
}

/** The flags that `run` and `resume` share, in camel case. A flag `--no-x` is `x: false` or `noX: true`. */
interface DriveOptions {
  readonly model?: string;
  readonly effort?: Effort;
  readonly maxSteps?: number;
  readonly maxCalls?: number;
  /** In US dollars. */
  readonly maxCost?: number;
  /** Seconds, or a time such as `20m`. */
  readonly timeout?: number | string;
  readonly verify?: boolean;
  readonly noVerify?: boolean;
  /** Commands that Heddle runs on the final files, and that must pass. */
  readonly check?: readonly string[];
  readonly requireVerified?: boolean;
  readonly readOnly?: boolean;
  readonly network?: boolean;
  readonly noNetwork?: boolean;
  readonly ask?: boolean;
  readonly noAsk?: boolean;
  readonly trust?: boolean;
  readonly budget?: SharedBudget;
  readonly signal?: AbortSignal;
  onEvent?(event: RunEvent): void;
}

export interface RunOptions extends DriveOptions {
  readonly workspace?: string | false;
  readonly noWorkspace?: boolean;
  /** Paths of pictures, text files or documents to send with the goal. */
  readonly attach?: readonly string[];
  readonly addDir?: readonly string[];
  readonly session?: string;
  readonly mode?: string;
  /** A JSON Schema or a zod schema that the answer must fit. The result has the value as `output`. */
  readonly outputSchema?: object;
  readonly sandbox?: 'auto' | 'none' | `container:${string}`;
  readonly sandboxNetwork?: boolean;
  readonly allow?: readonly string[];
  /** Has a worker drive the run. To queue one without waiting for it, use `invoke('run', { goal, queue: true })`. */
  readonly queue?: boolean;
  readonly repo?: string;
  readonly commit?: string;
  /** Earlier messages that the caller keeps. */
  readonly history?: readonly ({ readonly role: 'user' | 'assistant' } & (
    | { readonly text: string }
    | { readonly content: string }
  ))[];
}

export interface ResumeOptions extends DriveOptions {
  readonly answer?: string;
}

export interface Heddle extends AsyncDisposable {
  /** Resolves however the run stops. It rejects only if the run could not start, as with a missing key. */
  run(goal: string, options?: RunOptions): Promise<RunResult>;
  /** The same run, watched. The last event is the result. Leaving early cancels the run. */
  stream(goal: string, options?: RunOptions): AsyncGenerator<RunEvent, void>;
  /** Goes on with a run that is waiting, was interrupted, failed or reached a limit. */
  resume(runId: string, options?: ResumeOptions): Promise<RunResult>;
  /** Runs any command. It rejects only if it is cancelled. */
  readonly invoke: Invoke<[options?: InvokeOptions]>;
  /** Cancels what is running, waits for it to stop, and frees everything. */
  close(): Promise<void>;
}

const OPEN_OPTIONS = ['workspace', 'home', 'packs', 'approve', 'config', 'tools', 'trust'];

type ScopeOptions = InvokeOptions & { readonly budget?: SharedBudget };

function checkBudget(budget: SharedBudget): SharedBudget {
  const limits = ['maxSteps', 'maxCalls', 'maxCost'];
  for (const [name, value] of Object.entries(budget)) {
    if (name === 'spent' || value === undefined) continue;
    if (!limits.includes(name))
      throw new HeddleError('invalid_input', `A budget has no "${name}". ${suggest(name, limits)}`);
    if (typeof value !== 'number' || !(value > 0))
      throw new HeddleError('invalid_input', `budget.${name} must be a number above 0.`);
  }
  return budget;
}

/** A run stores its schema, so a zod schema becomes the JSON Schema that it stands for. */
function asJsonSchema(schema: unknown): unknown {
  const { toJSONSchema, '~standard': standard } = Object(schema);
  try {
    if (typeof toJSONSchema === 'function') return JSON.parse(JSON.stringify(toJSONSchema.call(schema)));
    // Its own fields would pass for a schema that allows anything.
    if (standard && !('$schema' in Object(schema))) throw new Error('Give a JSON Schema, or a schema of zod 4');
    return schema;
  } catch (error) {
    throw new HeddleError('invalid_input', `outputSchema cannot be made a JSON Schema. ${messageOf(error)}.`);
  }
}

function toInput({ outputSchema, ...others }: object & Pick<RunOptions, 'outputSchema'>): Record<string, unknown> {
  const flags = { ...others, outputSchema: asJsonSchema(outputSchema) };
  const entries = Object.entries(flags).filter(([, value]) => value !== undefined);
  const negated = entries.filter(([name]) => /^no[A-Z]/.test(name));
  return Object.fromEntries([
    ...entries.filter((entry) => !negated.includes(entry)),
    ...negated.filter(([, value]) => value).map(([name]) => [name.charAt(2).toLowerCase() + name.slice(3), false]),
  ]);
}

/** Opens Heddle as a library. It never prints, handles a signal or ends the process. */
export async function open(options: OpenOptions = {}): Promise<Heddle> {
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number);
  if (major < 22 || (major === 22 && minor < 19)) {
    throw new HeddleError('not_ready', `The Heddle library needs Node 22.19 or later, and this is ${process.version}.`);
  }
  const stray = Object.keys(options).find((name) => !OPEN_OPTIONS.includes(name));
  if (stray) {
    const advice = `${suggest(stray, OPEN_OPTIONS)} Limits, guards and the model are options of run().`;
    throw new HeddleError('invalid_input', `open() has no option "${stray}". ${advice}`);
  }
  const assembly = await assemble(options);
  const { registry } = assembly;
  const host = boot(assembly, options);
  {
    // Settings are validated now. Whether they are trusted is judged for each call, which can say so.
    await using trusting = host.scope({ trust: true });
    await trusting.configuration();
    const sources = options.tools ? await sourcesOf(trusting) : [];
    const unknown = options.tools?.find((tool) => !registry.command(tool) && !sources.some((one) => one.groupOf(tool)));
    if (unknown !== undefined) {
      const names = registry.commands().map(({ name }) => toolName(name));
      throw new HeddleError('invalid_input', `There is no tool "${unknown}". ${suggest(unknown, names)}`);
    }
  }

  const closing = new AbortController();
  const active = new Set<Promise<unknown>>();
  let closed: Promise<void> | undefined;

  async function invokeInScope(
    name: string,
    input: unknown,
    { signal, onEvent, budget }: ScopeOptions,
  ): Promise<Outcome> {
    if (closed) throw new HeddleError('closed', 'This Heddle is closed. Call open() for another.');
    await using scope = host
      .with({ signal: closing.signal })
      .scope({ signal, onEvent: onEvent as ((event: Event) => void) | undefined });
    if (budget) scope.bind(SharedBudget, checkBudget(budget));
    return await scope.invoke(name, input);
  }

  function invoke<Value>(name: string, input: unknown = {}, options: ScopeOptions = {}): Promise<Outcome<Value>> {
    const outcome = invokeInScope(name, input, options).finally(() => active.delete(outcome));
    active.add(outcome);
    return outcome as Promise<Outcome<Value>>;
  }

  async function drive(
    command: string,
    input: object,
    { signal, onEvent, budget, ...flags }: DriveOptions,
  ): Promise<RunResult> {
    const asked = { ...toInput(flags), ...input };
    const waiting = 'queue' in asked && asked.queue && (command === 'run' ? { follow: true } : { queue: false });
    return valueFrom(await invoke(command, { ...asked, ...(waiting || {}) }, { signal, onEvent, budget }));
  }

  async function* stream(goal: string, options: RunOptions = {}): AsyncGenerator<RunEvent, void> {
    const left = new AbortController();
    const channel = new EventEmitter();
    const events = on(channel, 'event', { close: ['end'] });
    const onEvent = (event: RunEvent) => {
      channel.emit('event', event);
      options.onEvent?.(event);
    };
    const signal = options.signal ? AbortSignal.any([options.signal, left.signal]) : left.signal;
    const running = drive('run', { goal }, { ...options, signal, onEvent });
    const settled = running.catch(() => {}).then(() => channel.emit('end'));
    try {
      for await (const [event] of events) yield event;
      await running;
    } finally {
      left.abort();
      await settled;
    }
  }

  function close(): Promise<void> {
    closed ??= Promise.allSettled(active).then(() => host[Symbol.asyncDispose]());
    closing.abort();
    return closed;
  }

  return {
    run: (goal, options = {}) => drive('run', { goal }, options),
    resume: (run, options = {}) => drive('resume', { run }, options),
    stream,
    invoke,
    close,
    [Symbol.asyncDispose]: close,
  };
}
