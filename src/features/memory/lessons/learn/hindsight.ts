import { type Context, CurrentRun, Journal, type JournalEntry, Models, notice, Secrets } from 'heddle/pack';
import { ownWords } from '../../../../lib/piped.ts';
import { MAX_LESSONS, newestFirst, newId } from '../lesson.ts';
import { merge } from '../merge.ts';
import { lessonSettings } from '../settings.ts';
import { changeLessons } from '../store.ts';
import { distil } from './distil.ts';
import { episodesOf, isRejected, lastOf } from './episodes.ts';
import { borrowers } from './foreign.ts';
import { turnsInView, whatWasSeen } from './seen.ts';

const MAX_FROM_A_RUN = 3;

export const learn = async (entries: readonly JournalEntry[], ctx: Context): Promise<void> => {
  const { workspace, readOnly } = ctx.place;
  const run = ctx.bound(CurrentRun);
  const start = lastOf(entries, 'run.started');
  if (!run || !start || workspace === null || readOnly || ctx.guards.readOnly || isRejected(entries)) return;

  const { runId, sessionId } = run;
  const journal = await ctx.require(Journal);
  const [previous] = await journal.list({ sessionId, before: runId, limit: 1 });
  const found = episodesOf(entries, previous ? await journal.read(previous.id) : []);
  if (found.length === 0) return;
  const { enabled } = await ctx.settings(lessonSettings);
  // The fallback model's lessons recommend the very command that failed.
  if (!enabled && (await (await ctx.require(Models)).prepare('fast')).isFallback) return;

  // A distiller could reword what a command copied from a page, and so get it past the check below.
  const { seen, said } = whatWasSeen(entries, await turnsInView(run, journal));
  const subjects = found.flatMap(({ acts }) => acts.map(({ seq, subject }) => ({ seq, text: subject })));
  const copied = new Set(borrowers(subjects, seen, said).map(({ seq }) => seq));
  const episodes = found.filter(({ acts }) => !acts.some(({ seq }) => copied.has(seq)));
  if (episodes.length === 0) return;

  const drafts = (await ctx.require(Secrets))
    .hideAll(await distil(ownWords(start.goal), episodes, ctx))
    .map((draft) => ({
      draft,
      text: `${draft.topic}\n${draft.text}`,
    }));
  const borrowed = borrowers(drafts, seen, said);
  const sources = [{ runId, sessionId, at: new Date().toISOString() }];
  const own = drafts.filter((one) => !borrowed.includes(one)).map(({ draft }) => ({ id: newId(), ...draft, sources }));
  const lessons = merge([], own).slice(0, MAX_FROM_A_RUN);
  if (lessons.length === 0) return;

  await changeLessons(workspace, ctx, (known) => merge(known, lessons).sort(newestFirst).slice(0, MAX_LESSONS));
  const list = lessons.map(({ text }) => `\n- ${text}`).join('');
  ctx.emit(notice(`Learned for later runs here (see "heddle lessons list"):${list}`));
};
