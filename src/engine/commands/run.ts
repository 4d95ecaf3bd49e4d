import { resolve } from 'node:path';
import { type Context, defineCommand, findPlace, frontEndOf, HeddleError } from '../../kernel/index.ts';
import { realFolder } from '../../lib/paths.ts';
import {
  isRemote,
  type Outcome,
  type Place,
  produced,
  type QueuedResult,
  type RunResult,
} from '../../protocol/index.ts';
import { checkOwnSession, findSession } from '../../store/find.ts';
import { Journal } from '../../store/journal.ts';
import { newId } from '../drive.ts';
import { hooksOf, type StartRequest } from '../hooks.ts';
import { type RunInput, runInput, settingsOf } from '../inputs.ts';
import { findMode } from '../modes.ts';
import { startRun, throughHooks } from '../turn.ts';
import { exitCode, renderResult, summary } from './cli-result.ts';

function placeFor({ workspace, addDir }: RunInput, ctx: Context): Place {
  const place = workspace === undefined ? ctx.place : findPlace(ctx.cwd, workspace);
  return { ...place, extraDirs: [...place.extraDirs, ...addDir.map((folder) => realFolder(resolve(ctx.cwd, folder)))] };
}

async function sessionFor({ session }: RunInput, place: Place, ctx: Context): Promise<string> {
  if (session === undefined) return newId();
  if (session.toLowerCase() !== 'last') {
    // Only a generated id can be shortened. A name that a person chose may be the start of another.
    const fitting = /^[\da-f]{4,11}$/.test(session)
      ? await (await ctx.require(Journal)).sessions({ idPrefix: session })
      : [];
    return fitting.length === 1 && /^[\da-f]{12}$/.test(fitting[0]?.id ?? '') ? (fitting[0]?.id ?? session) : session;
  }
  await using there = ctx.scope({ place });
  return (await findSession(session, there)).id;
}

/** They are read before any hook rewrites the goal, so only the person's own words can name a file. */
async function attachmentsFor(input: RunInput, place: Place, outer: Context) {
  const { goal, attach = [], trust, queue } = input;
  if (attach.length === 0 && !frontEndOf(outer).inbox?.mentions?.(goal).length) return undefined;
  await using ctx = outer.scope({ place, trust, settings: [settingsOf(input)] });
  const attachments = await (await import('../attachments.ts')).loadAttachments(attach, goal, ctx);
  const picture = queue && attachments.files.find((file) => file.picture);
  if (!picture) return attachments;
  const advice = 'Commit it and name it in the goal, and the worker reads it.';
  throw new HeddleError('invalid_input', `A queued run takes no attached picture, such as ${picture.shown}. ${advice}`);
}

export const run = defineCommand({
  name: 'run',
  description: 'Drive a goal to an answer.',
  // Every call inside a run is gated on its own.
  permissions: ['write'],
  surfaces: ['cli', 'mcp', 'http'],
  input: runInput,
  async run(asked, outer): Promise<Outcome<RunResult | QueuedResult>> {
    const given = isRemote(outer.caller) ? await (await import('./client-limits.ts')).startFor(asked, outer) : asked;
    const mode = given.mode === undefined ? undefined : await findMode(given.mode, outer);
    // A person's choice of a mode that changes nothing is a guard, which the model cannot switch its way out of.
    const input = { ...given, readOnly: given.readOnly || mode?.readOnly === true };
    const place = placeFor(input, outer);
    const sessionId = await sessionFor(input, place, outer);
    await checkOwnSession(sessionId, outer);
    const attachments = await attachmentsFor(input, place, outer);
    const goal = input.goal + (attachments?.text ?? '');
    let request: StartRequest = {
      kind: 'start',
      runId: newId(),
      sessionId,
      place,
      input: { ...input, goal },
      attachments,
    };
    for (const [, hooks] of await hooksOf(outer)) request = (await hooks.expandGoal?.(request, outer)) ?? request;
    return produced(await throughHooks(request, outer, (final) => startRun(final, outer)));
  },
  render: renderResult,
  cli: { positional: ['goal'], stdin: 'goal', piped: 'attach', events: true, summary, exitCode },
});
