// Plans a long document, after any research that it needs.

import { notice, renderPrompt } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { formatCount } from '../../../lib/format.ts';
import { sum } from '../../../lib/statistics.ts';
import type { Checked, WritingJob } from './job.ts';
import { apportion, showLength, TOLERANCE, UNITS } from './length.ts';
import { headingKey } from './markdown.ts';

const MAX_SECTIONS = 40;
const MAX_LENGTH = 50_000;
const MIN_SECTION_LENGTH = 30;
const MAX_QUESTIONS = 4;

/** Moves a target far enough from a bound that sections within their tolerance keep to it. */
const AIM = { about: 1, 'at least': 1 / (1 - TOLERANCE), 'at most': 1 / (1 + TOLERANCE) };

const Draft = z.object({
  title: z.string().trim().min(1),
  length: z.number(),
  unit: z.enum(UNITS),
  bound: z.enum(['about', 'at least', 'at most']),
  path: z.string().trim(),
  format: z.enum(['markdown', 'docx']),
  questions: z.array(z.string().trim()).meta({ ifLocal: { maxItems: 2 } }),
  sections: z
    .array(z.object({ heading: z.string().trim().min(1), brief: z.string(), length: z.number() }))
    .min(1)
    .meta({ ifLocal: { maxItems: 8 } }),
});
type Draft = z.output<typeof Draft>;

/** The sections' lengths add up to `length`. */
export interface Outline extends Omit<Draft, 'bound'> {
  /** Where it departs from what was asked for. */
  readonly notes: readonly string[];
}

const asHeading = (text: string) => oneLine(text.replace(/^#+\s+/, ''), 200);

function check({ bound, ...draft }: Draft, longest: number): Checked & { outline: Outline } {
  const named = draft.sections.map((section) => ({ ...section, heading: asHeading(section.heading) }));
  const distinct = named.filter(
    ({ heading }, i) => named.findIndex((s) => headingKey(s.heading) === headingKey(heading)) === i,
  );
  const kept = distinct.slice(0, MAX_SECTIONS);
  const weights = kept.map(({ length }) => Math.min(MAX_LENGTH, Math.max(MIN_SECTION_LENGTH, length)));
  const wanted = draft.length > 0 ? draft.length * AIM[bound] : sum(weights, Number);
  const length = Math.min(MAX_LENGTH, Math.ceil(wanted));
  const targets = apportion(length, weights);
  const sections = kept.map(({ heading, brief }, i) => ({
    heading,
    brief: oneLine(brief, 600),
    length: targets[i] || 1,
  }));

  const problems = [];
  if (distinct.length < named.length) problems.push('Two sections have the same heading.');
  if (kept.length < distinct.length)
    problems.push(`It has ${distinct.length} sections, and the limit is ${MAX_SECTIONS}.`);
  if (Math.max(...targets) > longest && length <= longest * MAX_SECTIONS) {
    const least = Math.ceil(length / longest);
    problems.push(
      `A section would be over ${formatCount(longest)} ${draft.unit}. Share ${formatCount(length)} more evenly, among ${least} or more sections.`,
    );
  }
  const notes = [];
  if (wanted > MAX_LENGTH) notes.push(`The length was cut to the limit of ${showLength(MAX_LENGTH, draft.unit)}.`);
  if (kept.length < distinct.length)
    notes.push(`Only the first ${MAX_SECTIONS} of ${distinct.length} sections were written, which is the limit.`);
  return {
    problems,
    badness: problems.length,
    outline: { ...draft, title: asHeading(draft.title), length, sections, notes },
  };
}

async function draftOutline(job: WritingJob, findings: readonly string[]): Promise<Outline> {
  const longest = (await job.roomFor('agent')).section;
  const informed = findings.length > 0;
  const { outline } = await job.revise({
    key: informed ? 'outline after research' : 'outline',
    role: 'plan',
    progress: informed ? 'Planning the sections from the research.' : 'Planning the document.',
    system: await renderPrompt(job.ctx, 'document.outline.system', {
      sections: String(MAX_SECTIONS),
      longest: String(longest),
    }),
    request: await renderPrompt(job.ctx, 'document.outline', job.background(findings, await job.roomFor('plan'))),
    schema: Draft,
    check: (draft) => check(draft, longest),
    retry: (problems) => renderPrompt(job.ctx, 'document.outline.retry', { problems }),
  });
  return outline;
}

/** Puts the outline's questions to a child that can read. One that fails is only a note in the result. */
async function research(job: WritingJob, { title, questions }: Outline) {
  const findings: string[] = [];
  const notes: string[] = [];
  const asked = [...new Set(questions.filter(Boolean))].slice(0, MAX_QUESTIONS).map((text) => oneLine(text, 500));
  for (const [i, question] of asked.entries()) {
    const { failed, text } = await job.once(`question ${i + 1}`, async () => {
      job.ctx.emit(notice(`Looking up ${i + 1} of ${asked.length}: ${question}`));
      return job.lookUp(await renderPrompt(job.ctx, 'document.research', { question, title }));
    });
    if (failed) notes.push(`It was written with no answer to "${question}" (${oneLine(text, 200)})`);
    else findings.push(`${question}\n${text}`);
  }
  return { findings, notes };
}

/** The outline, and what the research for it found. */
export async function planDocument(job: WritingJob): Promise<{ outline: Outline; findings: readonly string[] }> {
  // Stored whole, since a resume with another model's window could choose another of the drafts.
  const first = await job.once('first plan', () => draftOutline(job, []));
  const { findings, notes } = await research(job, first);
  const last = findings.length > 0 ? await job.once('plan', () => draftOutline(job, findings)) : first;
  // What the files say may shape the sections, but never where the document goes.
  return { outline: { ...last, path: first.path, format: first.format, notes: [...last.notes, ...notes] }, findings };
}
