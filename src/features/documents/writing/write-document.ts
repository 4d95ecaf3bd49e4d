import { type Ending, type Run, toFailure } from 'heddle/pack';
import { formatCount, plural } from '../../../lib/format.ts';
import { sum } from '../../../lib/statistics.ts';
import { bullets, WritingJob } from './job.ts';
import { showLength } from './length.ts';
import { type Outline, planDocument } from './outline.ts';
import { type Saved, save } from './save.ts';
import { type Section, writeSections } from './sections.ts';

function summary({ title, unit, length }: Outline, sections: readonly Section[], { path, replaces }: Saved): string {
  const total = showLength(
    sum(sections, (section) => section.length),
    unit,
  );
  return [
    `Saved "${title}" as ${path}${replaces ? ', in place of the file that was there' : ''}: ${plural(sections.length, 'section')}, ${total} (target ${formatCount(length)}).`,
    '',
    ...sections.map((s) => `- ${s.heading}: ${showLength(s.length, unit)} (target ${formatCount(s.target)})`),
  ].join('\n');
}

async function writeAndSave(job: WritingJob): Promise<string> {
  const { outline, findings } = await planDocument(job);
  const sections = await writeSections(job, outline, findings);
  const body = sections.map(({ heading, text }) => `## ${heading}\n\n${text}`);
  const document = [`# ${outline.title}`, ...body].join('\n\n');
  const saved = await job.once('save', () => save(job, outline, `${document}\n`));

  const notes = [
    ...outline.notes,
    ...sections.flatMap(({ heading, shortfalls }) =>
      shortfalls.map((problem) => `"${heading}" was kept as it is. ${problem}`),
    ),
    ...(saved.note ? [saved.note] : []),
  ];
  const answer = saved.path ? summary(outline, sections, saved) : document;
  if (notes.length === 0) return answer;
  return `${answer}\n\n${saved.path ? '' : '---\n\n'}Where it falls short:\n${bullets(notes)}`;
}

/** Drives a run to its answer, which is then verified as any other is. Gives an ending if it cannot get there. */
export async function writeDocument(run: Run): Promise<Ending | undefined> {
  try {
    run.answer(await writeAndSave(new WritingJob(run, await run.earlier())));
    return undefined;
  } catch (error) {
    const { code, reason: message } = toFailure(error);
    if (run.ctx.signal.aborted || (code !== 'budget_exhausted' && code !== 'no_decision')) throw error;
    const { spent, nearlySpent, money } = run.budget;
    const limit = code === 'budget_exhausted' ? (spent ?? nearlySpent ?? money?.cause) : undefined;
    return { stop: code, cause: limit ?? { code, message } };
  }
}
