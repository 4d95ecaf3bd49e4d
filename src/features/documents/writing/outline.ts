import { type Context, renderPrompt } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';
import { formatCount } from '../../../lib/format.ts';
import type { WorkflowJob } from './job.ts';
import { apportion, showLength, sum, TOLERANCE, UNITS } from './length.ts';
import { headingKey } from './markdown.ts';
import { type Checked, revise } from './revise.ts';
import { backgroundOf, roomOf } from './room.ts';

const MAX_SECTIONS = 40;
const MAX_LENGTH = 50_000;
const MIN_SECTION_LENGTH = 30;

/** Moves a target far enough from a bound that sections within their tolerance keep to it. */
const AIM = { about: 1, 'at least': 1 / (1 - TOLERANCE), 'at most': 1 / (1 + TOLERANCE) };

const Draft = z.object({
  title: z.string().trim().min(1),
  length: z.number(),
  unit: z.enum(UNITS),
  bound: z.enum(['about', 'at least', 'at most']),
  path: z.string().trim(),
  format: z.enum(['markdown', 'docx']),
  questions: z.array(z.string().trim()).meta({ localMaxItems: 2 }),
  sections: z
    .array(z.object({ heading: z.string().trim().min(1), brief: z.string(), length: z.number() }))
    .min(1)
    .meta({ localMaxItems: 8 }),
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
  const wanted = draft.length > 0 ? draft.length * AIM[bound] : sum(weights);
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

export async function planOutline(job: WorkflowJob, ctx: Context, findings: readonly string[]): Promise<Outline> {
  const longest = (await roomOf(ctx, 'agent')).section;
  const informed = findings.length > 0;
  const { outline } = await revise(job, ctx, {
    key: informed ? 'outline after research' : 'outline',
    role: 'plan',
    progress: informed ? 'Planning the sections from the research.' : 'Planning the document.',
    system: await renderPrompt(ctx, 'document.outline.system', {
      sections: String(MAX_SECTIONS),
      longest: String(longest),
    }),
    request: await renderPrompt(ctx, 'document.outline', backgroundOf(job, findings, await roomOf(ctx, 'plan'))),
    schema: Draft,
    check: (draft) => check(draft, longest),
    retry: (problems) => renderPrompt(ctx, 'document.outline.retry', { problems }),
  });
  return outline;
}
