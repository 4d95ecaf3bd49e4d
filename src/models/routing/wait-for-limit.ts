import { setTimeout as sleep } from 'node:timers/promises';
import { type Context, CurrentRun, frontEndOf } from '../../kernel/index.ts';
import { formatTime } from '../../lib/format.ts';
import { notice } from '../../protocol/index.ts';
import { ModelError } from '../provider.ts';

const MINUTE_MS = 60_000;
/** A timer stands still while a laptop sleeps, so the time of day is looked at this often. */
const TICK_MS = 15_000;

/** A time that is shown is rounded up, so that it is never too early. */
const nextMinute = (time: number) => Math.ceil(time / MINUTE_MS) * MINUTE_MS;

/** In local time, with its day unless that is today. */
function clockTime(time: number): string {
  const [day, clock = ''] = formatTime(nextMinute(time)).split(' ');
  return formatTime(Date.now()).startsWith(`${day} `) ? clock : `${clock} on ${day}`;
}

function timeLeft(until: number): string {
  const minutes = Math.max(1, Math.round((until - Date.now()) / MINUTE_MS));
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A provider wants no requests for longer than is waited without asking. */
export class LimitReached extends ModelError {
  readonly model: string;
  readonly until: number;

  constructor(model: string, { code, message }: ModelError, waitMs: number) {
    const until = Date.now() + waitMs;
    // This is stored, and may be read on another day.
    super(
      code,
      `${message} It asks for no requests until ${formatTime(nextMinute(until))}, in ${timeLeft(until)}.`,
      waitMs,
    );
    this.model = model;
    this.until = until;
  }
}

/** Offers the person at hand to wait for a limit to end, and waits. False if there is nobody, or they would rather not. */
export async function waitForLimit({ model, until }: LimitReached, ctx: Context): Promise<boolean> {
  const { ask } = frontEndOf(ctx);
  const run = ctx.bound(CurrentRun);
  if (!ask || !run) return false;
  using _stopped = run.stopClock?.();
  const time = clockTime(until);
  const wait = `Wait until ${time}, then go on`;
  const text = `${model} takes no more requests until ${time}, which is in ${timeLeft(until)}. The work so far is kept.`;
  const answer = await ask({ text, choices: [wait, 'Stop for now'] }, ctx.signal);
  if (answer !== wait && !/^(1|y|yes|wait)$/i.test(answer?.trim() ?? '')) return false;

  const label = `Waiting until ${time}`;
  const started = Date.now();
  const totalBytes = Math.max(1, until - started);
  while (Date.now() < until) {
    ctx.emit({
      type: 'progress',
      label,
      doneBytes: Date.now() - started,
      totalBytes,
      detail: `${timeLeft(until)} left`,
    });
    await sleep(Math.min(TICK_MS, until - Date.now()), undefined, { signal: ctx.signal });
  }
  ctx.emit({ type: 'progress', label, doneBytes: totalBytes, totalBytes, detail: 'done' });
  ctx.emit(notice(`Going on with ${model}.`));
  return true;
}
