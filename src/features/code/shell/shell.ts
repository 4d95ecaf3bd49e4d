import {
  assessReach,
  attest,
  type Context,
  canRun,
  defineCommand,
  displayFor,
  explainHeld,
  failed,
  produced,
  Runner,
  shellArgv,
  tellOnResume,
  warning,
} from 'heddle/pack';
import * as z from 'zod';
import { head } from '../../../lib/clip.ts';
import { Connections } from './connections.ts';
import { hintFor, offerDisplay, readOnlyHint } from './hints.ts';
import { irreversibleTarget } from './irreversible.ts';
import { jobs, takeUnread, waitOn } from './jobs.ts';
import { networkHint } from './network-hints.ts';

export const DEFAULT_SECONDS = 120;
/** Long enough to see a background job fail at once, or say where it listens. */
const BACKGROUND_SECONDS = 0.5;

/** A lone `&`, by which a line leaves a program running. */
const LEAVES_RUNNING = /(?<![&|<>])&(?![&>])/;

const MAX_ATTESTED_LENGTH = 200;

export const timeoutSeconds = z.number().positive().max(3600).optional();

export interface Ran {
  readonly job: number;
  readonly output: string;
  /** Null while it runs in the background. */
  readonly exitCode: number | null;
  readonly hint?: string;
}

function show({ job, output, exitCode, hint }: Ran): string {
  const status =
    exitCode === null ? `[Running as job ${job}.]` : exitCode === 0 && output ? '' : `[Exit code ${exitCode}.]`;
  return [output, status, hint && `[${hint}]`].filter(Boolean).join('\n');
}

const assess = (input: { network?: boolean; unsandboxed?: boolean; overwrite?: boolean }, ctx: Context) =>
  assessReach(
    ctx,
    {
      network: input.network,
      unconfined: input.unsandboxed,
      overwrite: input.overwrite,
      readOnly: ctx.guards.readOnly,
    },
    { command: 'shell', input },
  );

export const shell = defineCommand({
  name: 'shell',
  description: 'Run a bash command in the workspace. Each call starts a new shell.',
  permissions: ['read'],
  async permissionsFor(input, ctx) {
    const assessed = await assess(input, ctx);
    return assessed.reach.readOnly ? assessed : { ...assessed, permissions: ['write', ...assessed.permissions] };
  },
  confined: true,
  surfaces: ['model'],
  available: (ctx) => canRun(ctx, 'shell'),
  input: () =>
    z.strictObject({
      // One argument of a program cannot be much longer.
      command: z
        .string()
        .min(1)
        .refine(
          (text) => !text.includes('\0') && Buffer.byteLength(text) < 120_000,
          'it must be text of under 120 kB; put more in a file',
        ),
      timeoutSeconds: timeoutSeconds.describe(`${DEFAULT_SECONDS} by default`),
      background: z.boolean().optional().describe('Keep it running, as for a server'),
      network: z
        .boolean()
        .optional()
        .describe('Only for what cannot use an HTTP proxy. Installs and downloads work without it'),
      unsandboxed: z.boolean().optional().describe('Ask the user to run it outside the sandbox'),
      overwrite: z.boolean().optional().describe('Ask the user to change what undo cannot keep'),
    }),
  mentions: ({ command }) => command.match(/[^\s'"`;|&<>()=]+/g)?.slice(0, 200) ?? [],
  target: ({ command }, permissions) => irreversibleTarget(command, permissions),
  async run(input, ctx) {
    const { command, timeoutSeconds, background } = input;
    const { reach } = await assess(input, ctx);
    const lasting = background || LEAVES_RUNNING.test(command);
    const env = await (await displayFor(ctx, reach))?.envFor({ lasting }, ctx);
    const job = await (await ctx.require(jobs)).start(new Connections(ctx, 'shell', input), {
      argv: shellArgv(command),
      env,
      ...reach,
    });
    job.process.endInput();
    const seconds = timeoutSeconds ?? DEFAULT_SECONDS;
    const ended = await waitOn(job, job.process.exited, background ? BACKGROUND_SECONDS : seconds, ctx);
    if (!ended && !background) {
      await job.process.kill();
      const advice =
        job.connections.takeProblems() ?? 'Give it a larger timeoutSeconds, or run it with background: true.';
      return failed(
        'timeout',
        `It was stopped after ${seconds} s, with all that it started. ${advice} Its output:\n${takeUnread(job, ctx)}`,
      );
    }
    if (!ended && timeoutSeconds) setTimeout(() => void job.process.kill(), timeoutSeconds * 1000).unref();

    const exitCode = ended ? await job.process.exited : null;
    if (exitCode !== null) attest(ctx, { kind: 'command', command: head(command, MAX_ATTESTED_LENGTH), exitCode });
    const output = takeUnread(job, ctx);
    const runner = await ctx.require(Runner);
    if (!ended || (lasting && (await runner.isBusy())))
      tellOnResume(ctx, 'jobs', 'Your background jobs have ended, with any servers and windows of theirs.');
    const confined = runner.kind === 'sandbox' && !reach.unconfined;
    const ofNetwork = confined && !reach.network && !runner.hasNetwork ? networkHint(job, output) : undefined;
    const ofSandbox = confined && !reach.readOnly ? hintFor(command, output, exitCode) : undefined;
    // A push needs the user's credentials, so allowing its host would not help.
    const hint = /\bgit push\b/.test(command) ? (ofSandbox ?? ofNetwork) : (ofNetwork ?? ofSandbox);
    const offer = exitCode ? await offerDisplay(output, reach, ctx) : undefined;
    return produced<Ran>({
      job: job.id,
      output,
      exitCode,
      hint:
        (reach.readOnly ? readOnlyHint(output) : undefined) ??
        offer ??
        (await explainHeld(command, output, reach, ctx)) ??
        hint,
    });
  },
  observe: show,
  render: show,
  cli: { positional: ['command'], exitCode: ({ exitCode }) => (exitCode ? 1 : 0) },
});

/** Says at the start if the shell is known to be missing, so that neither the user nor the model has to guess why. */
export async function shellInstructions(ctx: Context): Promise<string | undefined> {
  if (ctx.place.workspace === null || ctx.guards.readOnly || ctx.guards.tools?.includes(shell.name) === false)
    return undefined;
  const problem = await (await ctx.require(Runner)).problem({ start: false });
  if (!problem) return undefined;
  const effect = (await canRun(ctx, shell.name)) ? 'Each command needs approval' : 'The shell is withheld';
  ctx.emit(warning(`${effect}, because ${problem}`));
  return `${effect}, because ${problem}`;
}
