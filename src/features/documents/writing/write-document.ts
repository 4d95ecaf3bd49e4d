import type { Context, Run } from 'heddle/pack';
import { formatCount, plural } from '../../../lib/format.ts';
import { sum } from '../../../lib/statistics.ts';
import { bullets, type DocumentRequest, WritingJob } from './job.ts';
import { showLength } from './length.ts';
import { type Outline, planDocument } from './outline.ts';
import { type Saved, save } from './save.ts';
import { type Section, writeSections } from './sections.ts';

function summary({ title, unit, length }: Outline, sections: readonly Section[], { path, replaces }: Saved): string {
  const total = showLength(
    sum(sections, (section) => section.length),
    unit,
  );
  const what = path
    ? `Saved "${title}" as ${path}${replaces ? ', in place of the file that was there' : ''}`
    : `Wrote "${title}", which is the answer`;
  return [
    `${what}: ${plural(sections.length, 'section')}, ${total} (target ${formatCount(length)}).`,
    '',
    ...sections.map((s) => `- ${s.heading}: ${showLength(s.length, unit)} (target ${formatCount(s.target)})`),
  ].join('\n');
}

/** Gives the `report` for the agent, and the document itself if it is `unsaved`. */
export async function write(
  request: DocumentRequest,
  run: Run,
  ctx: Context,
  { canSave }: { canSave: boolean },
): Promise<{ report: string; unsaved?: string }> {
  const job = await WritingJob.open(request, run, ctx);
  const { outline, findings } = await planDocument(job);
  const sections = await writeSections(job, outline, findings);
  const body = sections.map(({ heading, text }) => `## ${heading}\n\n${text}`);
  const document = [`# ${outline.title}`, ...body].join('\n\n');
  const saved = canSave ? await save(job, outline, `${document}\n`) : {};

  const notes = [
    ...outline.notes,
    ...sections.flatMap(({ heading, shortfalls }) =>
      shortfalls.map((problem) => `"${heading}" was kept as it is. ${problem}`),
    ),
    ...(saved.note ? [saved.note] : []),
  ];
  const shortfalls = notes.length > 0 ? [`Where it falls short:\n${bullets(notes)}`] : [];
  return {
    report: [summary(outline, sections, saved), ...shortfalls, ...(saved.remarks ?? [])].join('\n\n'),
    unsaved: saved.path ? undefined : [document, ...shortfalls].join('\n\n---\n\n'),
  };
}
