import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../lib/errors.ts';
import { tryRead } from '../lib/file-system.ts';
import { type Evidence, type Instructions, type KeptPicture, type Picture, warning } from '../protocol/index.ts';
import type { Context } from './command.ts';
import { defineContextKey } from './contract.ts';

/** The run that a command is a part of. It is not bound for a command that a person calls directly. */
export interface CurrentRun {
  /** For a delegated child, this and `step` are its parent's, to which its changes belong. */
  readonly runId: string;
  readonly sessionId: string;
  readonly step: number;
  /** The id of its own model, as `provider/name`. */
  readonly model: string;
  /** Until this is disposed of, the time does not count towards the run's timeout. */
  stopClock?(): Disposable;
  /** How many replies its own model has given. */
  replies(): number;
  /** What its model is told as things stand. */
  readonly instructions: Instructions;
  /** What a finished call of this run last gave to `remember` under a key, before a resume too. */
  recall(key: string): string | undefined;
  /** The same, of the session's earlier turns. A child sees nothing of them, and so lacks this. */
  recallEarlier?(key: string): Promise<string | undefined>;
}

export const CurrentRun = defineContextKey<CurrentRun>('CurrentRun');

/** Asks once for each run. The tools are listed at every step, so whether one is `available` must be cheap to tell. */
export function oncePerRun<T>(ask: (ctx: Context) => T): (ctx: Context) => T {
  const answers = new WeakMap<CurrentRun, T>();
  return (ctx) => {
    const run = ctx.bound(CurrentRun);
    if (!run) return ask(ctx);
    if (!answers.has(run)) answers.set(run, ask(ctx));
    return answers.get(run) as T;
  };
}

/** What a call adds to its own entry in the journal. These events go no further. */
export type CallEvent =
  | { readonly type: 'call.remember'; readonly key: string; readonly value: string }
  | { readonly type: 'call.evidence'; readonly evidence: Evidence }
  | { readonly type: 'call.picture'; readonly picture: KeptPicture }
  | { readonly type: 'call.note'; readonly text: string };

/** Stores a short value with the call's result. Outside a run it does nothing. */
export function remember(ctx: Context, key: string, value: string): void {
  if (ctx.bound(CurrentRun)) ctx.emit<CallEvent>({ type: 'call.remember', key, value });
}

export const LOST_ON_RESUME = 'lost on resume: ';

/** Has the model told this if the run is resumed, since something that the call started ends with this process. */
export const tellOnResume = (ctx: Context, what: string, text: string): void =>
  remember(ctx, LOST_ON_RESUME + what, text);

/** Stores what a call has seen for itself, for the verdict. Outside a run it does nothing. */
export function attest(ctx: Context, evidence: Evidence): void {
  if (ctx.bound(CurrentRun)) ctx.emit<CallEvent>({ type: 'call.evidence', evidence });
}

/** Tells the model something in Heddle's own voice, after the call's result. Outside a run it does nothing. */
export function tellModel(ctx: Context, text: string): void {
  if (ctx.bound(CurrentRun)) ctx.emit<CallEvent>({ type: 'call.note', text });
}

/** A child's pictures are with its turn's, and are deleted with them. */
export const picturesFolder = (runId: string, { home }: Context): string =>
  join(home, 'pictures', runId.replace(/\..*/s, ''));

/** Gives its name, which comes of its content, so a screen that has not changed is stored once. */
export function storePicture({ bytes, mediaType }: Picture, runId: string, ctx: Context): string {
  const digest = process.getBuiltinModule('node:crypto').hash('sha256', bytes);
  const name = `${digest.slice(0, 32)}.${mediaType.slice('image/'.length)}`;
  mkdirSync(picturesFolder(runId, ctx), { recursive: true, mode: 0o700 });
  writeFileSync(join(picturesFolder(runId, ctx), name), bytes, { mode: 0o600 });
  return name;
}

/** Undefined if it is gone or damaged. The name may come from an imported file, so it is not trusted as a path. */
export function loadPicture(name: string, runId: string, ctx: Context): Picture | undefined {
  const [, digest, type] = /^([\da-f]{32})\.(png|jpeg|gif|webp)$/.exec(name) ?? [];
  if (!digest) return undefined;
  const bytes = tryRead(() => readFileSync(join(picturesFolder(runId, ctx), name)));
  const isWhole = bytes && process.getBuiltinModule('node:crypto').hash('sha256', bytes).startsWith(digest);
  return isWhole ? { bytes, mediaType: `image/${type}` as Picture['mediaType'] } : undefined;
}

/** Keeps a picture with the call's result, for the report alone: the model sees what `showPicture` is given. Outside a run it does nothing. */
export function keepPicture(picture: Picture, caption: string, ctx: Context): void {
  const run = ctx.bound(CurrentRun);
  if (!run) return;
  try {
    ctx.emit<CallEvent>({ type: 'call.picture', picture: { name: storePicture(picture, run.runId, ctx), caption } });
  } catch (error) {
    ctx.emit(warning(`A picture was not kept for the report. ${messageOf(error)}`));
  }
}
