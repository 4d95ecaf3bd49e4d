import type { Context } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { formatCount, plural } from '../../../lib/format.ts';
import type { Section } from './check-section.ts';
import { type Destination, destinationOf } from './destination.ts';
import type { WorkflowJob } from './job.ts';
import { showLength, sum } from './length.ts';
import { type Outline, planOutline } from './outline.ts';
import { research } from './research.ts';
import { bullets } from './revise.ts';
import { writeSections } from './sections.ts';

type Saved = Partial<Destination>;

/** Gives no path if the document was not saved. */
async function save(job: WorkflowJob, { place, guards }: Context, outline: Outline, content: string): Promise<Saved> {
  if (place.workspace === null || place.readOnly || guards.readOnly) return {};
  const unsaved = (reason: string) => ({ note: `It could not be saved. ${reason.replace(/^Error: /, '')}` });
  let destination: Destination;
  try {
    destination = destinationOf(outline, job, place.workspace);
  } catch (error) {
    return unsaved(messageOf(error));
  }
  const { path } = destination;
  const { failed, text } = await job.call(/\.docx$/i.test(path) ? 'write_docx' : 'write_file', { path, content });
  return failed ? unsaved(text) : destination;
}

function summary({ title, unit, length }: Outline, sections: readonly Section[], { path, replaces }: Saved): string {
  const total = showLength(sum(sections.map((section) => section.length)), unit);
  return [
    `Saved "${title}" as ${path}${replaces ? ', in place of the file that was there' : ''}: ${plural(sections.length, 'section')}, ${total} (target ${formatCount(length)}).`,
    '',
    ...sections.map((s) => `- ${s.heading}: ${showLength(s.length, unit)} (target ${formatCount(s.target)})`),
  ].join('\n');
}

export async function writeDocument(job: WorkflowJob, ctx: Context): Promise<string> {
  // Stored whole, since a resume with another model's window could choose another of the drafts.
  const first = await job.once('first plan', () => planOutline(job, ctx, []));
  const { findings, notes: unanswered } = await research(job, ctx, first);
  // What the files say may shape the sections, but never where the document goes.
  const outline =
    findings.length > 0
      ? { ...(await job.once('plan', () => planOutline(job, ctx, findings))), path: first.path, format: first.format }
      : first;
  const sections = await writeSections(job, ctx, outline, findings);
  const document = [`# ${outline.title}`, ...sections.map(({ heading, text }) => `## ${heading}\n\n${text}`)].join(
    '\n\n',
  );
  const saved = await job.once('save', () => save(job, ctx, outline, `${document}\n`));

  const notes = [
    ...outline.notes,
    ...unanswered,
    ...sections.flatMap(({ heading, shortfalls }) =>
      shortfalls.map((problem) => `"${heading}" was kept as it is. ${problem}`),
    ),
    ...(saved.note ? [saved.note] : []),
  ];
  const answer = saved.path ? summary(outline, sections, saved) : document;
  if (notes.length === 0) return answer;
  return `${answer}\n\n${saved.path ? '' : '---\n\n'}Where it falls short:\n${bullets(notes)}`;
}
