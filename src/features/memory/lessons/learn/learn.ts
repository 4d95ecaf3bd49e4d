import {
  type Context,
  CurrentRun,
  Journal,
  type JournalEntry,
  Models,
  notice,
  renderPrompt,
  runSecrets,
} from 'heddle/pack';
import * as z from 'zod';
import { clip, oneLine } from '../../../../lib/clip.ts';
import { ownWords } from '../../../../lib/piped.ts';
import { type Lesson, MAX_LESSONS, MAX_TEXT_LENGTH, MAX_TOPIC_LENGTH, newestFirst, newId } from '../lesson.ts';
import { merge } from '../merge.ts';
import { changeLessons } from '../store.ts';
import { copyFinder } from './copied-text.ts';
import { describeIncident, type Incident, incidentsOf, isRejected, lastOf } from './incidents.ts';

/** In characters. Together they fit 8,000 tokens even at a token to a character, and more would teach no more. */
const MAX_GOAL_LENGTH = 1500;
const MAX_INCIDENTS_LENGTH = 4000;

const schema = z.object({
  lessons: z.array(z.object({ text: z.string(), topic: z.string() })).meta({ ifLocal: { maxItems: 1 } }),
});

const tidy = (text: string) =>
  text
    .toWellFormed()
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();

async function askForLessons(
  goal: string,
  incidents: readonly Incident[],
  ctx: Context,
): Promise<Pick<Lesson, 'topic' | 'text'>[]> {
  let shown = '';
  for (const told of new Set(incidents.map(describeIncident)))
    if (shown.length + told.length < MAX_INCIDENTS_LENGTH) shown += `${told}\n\n`;
  const request = await renderPrompt(ctx, 'lessons.request', {
    goal: clip(goal, MAX_GOAL_LENGTH),
    episodes: shown.trim(),
  });
  const { value } = await (await ctx.require(Models)).structured('fast', {
    system: await renderPrompt(ctx, 'lessons.system'),
    messages: [{ role: 'user', text: request }],
    schema,
  });
  // One that is too long is dropped, because cutting it could change what it says.
  return value.lessons
    .map(({ topic, text }) => ({ topic: oneLine(tidy(topic), MAX_TOPIC_LENGTH), text: tidy(text) }))
    .filter(({ text }) => text && text.length <= MAX_TEXT_LENGTH);
}

const MAX_FROM_A_RUN = 3;

/** Stores what a run that has answered can teach, if anything. */
export async function learn(entries: readonly JournalEntry[], workspace: string, ctx: Context): Promise<void> {
  const start = lastOf(entries, 'run.started');
  const run = ctx.bound(CurrentRun);
  if (!start || !run || isRejected(entries)) return;

  const { runId, sessionId } = run;
  const journal = await ctx.require(Journal);
  const [previous] = await journal.list({ sessionId, before: runId, limit: 1 });
  const found = incidentsOf(entries, previous ? await journal.read(previous.id) : []);
  if (found.length === 0) return;

  // The model that writes lessons could reword what a command copied from a page, and so get it past the check below.
  const copiesIn = await copyFinder(run, entries, journal);
  const subjects = found.flatMap(({ calls }) => calls.map(({ seq, subject }) => ({ seq, text: subject })));
  const copied = new Set(copiesIn(subjects).map(({ seq }) => seq));
  const incidents = found.filter(({ calls }) => !calls.some(({ seq }) => copied.has(seq)));
  if (incidents.length === 0) return;

  const sources = [{ runId, sessionId, at: new Date().toISOString() }];
  const drafts = (await ctx.require(runSecrets)).hideAll(await askForLessons(ownWords(start.goal), incidents, ctx));
  const own = drafts
    .filter(({ topic, text }) => copiesIn([{ text: `${topic}\n${text}` }]).length === 0)
    .map((draft) => ({ id: newId(), ...draft, sources }));
  const lessons = merge([], own).slice(0, MAX_FROM_A_RUN);
  if (lessons.length === 0) return;

  await changeLessons(workspace, ctx, (known) => merge(known, lessons).sort(newestFirst).slice(0, MAX_LESSONS));
  const list = lessons.map(({ text }) => `\n- ${text}`).join('');
  ctx.emit(notice(`Learned for later runs here (see "heddle lessons list"):${list}`));
}
