import type { Duplex } from 'node:stream';
import { type Context, couldBeConsented, defineContract, HeddleError } from '../kernel/index.ts';
import type { Assessment } from '../protocol/index.ts';
import { allowedHosts, type HostCall, hasAnyHost } from './sandbox/network/allowed-hosts.ts';
import { Workspace } from './workspace.ts';

/** How a process's limits differ from the sandbox's usual ones. Only a person can widen them. */
export interface Reach {
  /** It has the network, and stays confined otherwise. */
  readonly network?: boolean;
  /** It runs on the host. */
  readonly unconfined?: boolean;
  /** It may change the paths that are held read-only. */
  readonly overwrite?: boolean;
  /** It can change nothing in the workspace, and has no network. Only for a runner that `hasReadOnly`. */
  readonly readOnly?: boolean;
}

export interface SpawnOptions extends Reach {
  /** The program and its arguments. No shell reads them. */
  readonly argv: readonly string[];
  /** The default is the workspace. */
  readonly cwd?: string;
  /** Added to the runner's own environment. */
  readonly env?: Readonly<Record<string, string>>;
  /** Runs it in a pseudo-terminal, whose output all arrives as `stdout`. */
  readonly terminal?: { readonly columns: number; readonly rows: number };
  /** It only waits for input between calls, so it does not make the runner busy. Its children still do. */
  readonly resident?: boolean;
  /** The call that it is working for. Without one it reaches only the hosts that are allowed, and nobody is asked. */
  readonly call?: () => HostCall;
  onOutput(data: Buffer, stream: 'stdout' | 'stderr'): void;
}

/** A program that a `Runner` has started. */
export interface RunnerProcess {
  /**
   * The program's exit code: 128 plus the number of a signal that ended it, or 127 if it could not start. It settles
   * when the program itself ends and its output has arrived, even if children that it left behind live on.
   */
  readonly exited: Promise<number>;
  write(data: string | Uint8Array): void;
  endInput(): void;
  /** Sends SIGINT. */
  interrupt(): void;
  /** Ends the program and everything that it started, even what ignores SIGTERM. */
  kill(): Promise<void>;
}

/** Where a run's commands run. Nothing starts until it is needed, and every process ends with the run. */
export interface Runner {
  /** `host` and `container` are a person's standing consent to whatever a command does there. */
  readonly kind: 'sandbox' | 'container' | 'host';
  /** Whether every process has the network, granted or not. */
  readonly hasNetwork: boolean;
  /** Whether it can hold a process to `readOnly`. */
  readonly hasReadOnly?: boolean;
  /** What keeps it from working, with the remedy. With `start` it finds out by starting; without, it says what is known. */
  problem(options: { readonly start: boolean; readonly readOnly?: boolean }): Promise<string | undefined>;
  spawn(options: SpawnOptions): Promise<RunnerProcess>;
  /** A connection to a port on the loopback of the run's processes. It rejects if nothing listens there. */
  connect(port: number): Promise<Duplex>;
  /** Whether a process may still be running, and so changing files between steps. */
  isBusy(): Promise<boolean>;
  /** From now on no process can change, remove or move these real paths. Absent if it cannot see to that. */
  hold?(paths: readonly string[]): Promise<void>;
  /** What is read-only as a result. */
  readonly held?: readonly string[];
  /** Ends every process. */
  stop(): Promise<void>;
}

export const Runner = defineContract<Runner>('Runner');

/** The command is an argument, never a part of this line. One stream keeps output and errors in their order. */
export const shellArgv = (command: string): string[] => [
  'sh',
  '-c',
  'exec "$(command -v bash || echo sh)" -c "$1" 2>&1',
  'sh',
  command,
];

/** How a process that asks for this reach will really run, and so the classes of the call that starts it. */
export async function assessReach(
  ctx: Context,
  wanted: Reach,
  call?: Pick<HostCall, 'command' | 'input'>,
): Promise<Assessment & { readonly reach: Reach }> {
  const runner = await ctx.require(Runner);
  if (wanted.readOnly) return assessReadOnly(runner, wanted);
  const outside = { permissions: ['destroy', 'network'], reach: { unconfined: true } } as const;
  if (runner.kind === 'sandbox' && wanted.unconfined) {
    const why = [
      'Outside the sandbox it has all of your files and the network, and could send your secrets.',
      'A script or a build runs whatever the agent has written into it, now and under a rule that you keep.',
    ].join(' ');
    return { ...outside, ask: ['destroy'], why, advice: 'A run started with --allow "COMMAND" needs no asking.' };
  }
  const problem = await runner.problem({ start: true });
  if (runner.kind !== 'sandbox') {
    if (problem) throw new HeddleError('not_ready', problem);
    return { ...outside, ask: [] };
  }
  if (problem) return { ...outside, ask: ['destroy'], why: `It would run with no sandbox: ${problem}` };
  const reachesHosts =
    !ctx.guards.noNetwork && ((await allowedHosts(ctx)).length > 0 || (!!call && (await hasAnyHost({ ctx, ...call }))));
  const assessed = assessNetwork(runner, wanted, reachesHosts);
  if (!wanted.overwrite) return assessed;
  const why = 'It could change files that are too large or unreadable for undo to keep.';
  const advice = 'A run started with --allow overwrite, or --allow "COMMAND", needs no asking.';
  return {
    permissions: [...assessed.permissions, 'overwrite'],
    ask: [...assessed.ask, 'overwrite'],
    why: [why, assessed.why ?? []].flat().join(' '),
    advice: [advice, assessed.advice ?? []].flat().join(' '),
    reach: { ...assessed.reach, overwrite: true },
  };
}

async function assessReadOnly(runner: Runner, wanted: Reach): Promise<Assessment & { readonly reach: Reach }> {
  const reach = { readOnly: true };
  // The guard refuses a call of this class.
  if (!runner.hasReadOnly || wanted.unconfined || wanted.overwrite || wanted.network)
    return { permissions: ['write'], ask: [], reach };
  const problem = await runner.problem({ start: true, readOnly: true });
  if (problem) throw new HeddleError('not_ready', `A read-only run's commands need the sandbox, but ${problem}`);
  return { permissions: [], ask: [], reach };
}

function assessNetwork(runner: Runner, wanted: Reach, reachesHosts: boolean): Assessment & { readonly reach: Reach } {
  if (runner.hasNetwork) return { permissions: ['network'], ask: [], reach: {} };
  if (!wanted.network) return { permissions: reachesHosts ? ['network'] : [], ask: [], reach: {} };
  const why =
    'It would reach the network from the sandbox, the servers on this machine included. It could send what it can read, secrets too.';
  const advice =
    'Without network: true it can still reach the allowed hosts. A run started with --sandbox-network, or --allow "network: COMMAND", needs no asking.';
  return { permissions: ['network'], ask: ['network'], why, advice, reach: { network: true } };
}

/** Whether a tool that starts processes could be allowed any call, as far as is known without starting the runner. */
export async function canRun(ctx: Context, command: string): Promise<boolean> {
  if (ctx.place.workspace === null) return false;
  const runner = await ctx.require(Runner);
  const problem = await runner.problem({ start: false });
  if (ctx.guards.readOnly) return !problem && runner.hasReadOnly === true;
  if (runner.kind !== 'sandbox') return !problem && !ctx.guards.noNetwork;
  return !problem || (!ctx.guards.noNetwork && (await couldBeConsented(command, ctx)));
}

/** What programs say of a read-only mount, of removing or renaming one, and of a link or a rename across one. */
const READ_ONLY_ERROR =
  /read-?only (file ?system|database)|EROFS|resource busy|EBUSY|cross-device link|EXDEV|Operation not permitted/i;
const MAX_NAMED = 5;

/** Explains an error that may come from a path that the sandbox holds read-only for the sake of undo. */
export async function explainHeld(command: string, output: string, reach: Reach, ctx: Context) {
  const { held = [] } = await ctx.require(Runner);
  if (held.length === 0 || reach.unconfined || reach.overwrite || reach.readOnly || !READ_ONLY_ERROR.test(output))
    return undefined;
  const paths = held.map((await ctx.require(Workspace)).display);
  const said = `${command}\n${output}`;
  const named = paths.filter((path) => path === '.' || said.includes(path.replace(/.*\//, '')));
  const near = named.length > 0 ? named : paths.filter((path) => path.split('/').some((part) => said.includes(part)));
  // An error that names some other path is not about these.
  if (near.length === 0 && /\/\w|\.git\b/.test(output)) return undefined;
  const all = near.length > 0 ? near : paths;
  const names =
    all.slice(0, MAX_NAMED).join(', ') + (all.length > MAX_NAMED ? ` and ${all.length - MAX_NAMED} more` : '');
  return `Read-only to commands, because undo cannot keep what is too large or unreadable: ${names}. A folder above cannot be renamed or removed either. If the task needs that change, call shell with overwrite: true, which asks the user. They can also list build output in snapshots.exclude.`;
}

/** The run's desktop, as the tools that start programs see it. */
export interface Display {
  /**
   * The variables that put a program's windows on the desktop. There are none until it has started, except for a
   * program that is `lasting`, which starts it by connecting. Any other would wait at a window that nobody can answer.
   */
  envFor(program: { readonly lasting: boolean }, ctx: Context): Promise<Readonly<Record<string, string>>>;
  /** Starts the desktop for a program that found no display, and says what to do next. */
  offer(ctx: Context): Promise<string>;
}

export const Display = defineContract<Display>('Display');

/** The desktop, if a process with this reach could use it. One outside the sandbox cannot see what is inside. */
export async function displayFor(ctx: Context, reach: Reach): Promise<Display | undefined> {
  const outside = reach.unconfined && (await ctx.require(Runner)).kind === 'sandbox';
  return outside || reach.readOnly || ctx.names(Display).length === 0 ? undefined : ctx.require(Display);
}
