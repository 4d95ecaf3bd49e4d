import { type Context, renderPrompt } from 'heddle/pack';
import * as z from 'zod';
import { oneLine, tail } from '../../../lib/clip.ts';
import { checkSection, type Section } from './check-section.ts';
import type { WorkflowJob } from './job.ts';
import { ledgerOf } from './ledger.ts';
import { showLength } from './length.ts';
import type { Outline } from './outline.ts';
import { revise } from './revise.ts';
import { backgroundOf, roomOf } from './room.ts';

const Draft = z.object({ text: z.string(), facts: z.array(z.string()).meta({ localMaxItems: 4 }) });

/** Every heading, with as much of its brief as there is room for. */
function showOutline({ sections }: Outline, room: number): string {
  const each = Math.floor(room / sections.length);
  return sections
    .map(({ heading, brief }, i) => oneLine(`${i + 1}. ${heading}: ${brief}`, Math.max(each, heading.length + 6)))
    .join('\n');
}

export async function writeSections(
  job: WorkflowJob,
  ctx: Context,
  outline: Outline,
  findings: readonly string[],
): Promise<Section[]> {
  const room = await roomOf(ctx, 'agent');
  const system = await renderPrompt(ctx, 'document.section.system');
  const shared = {
    ...backgroundOf(job, findings, room),
    title: outline.title,
    outline: showOutline(outline, room.outline),
  };
  const written: Section[] = [];
  for (const [i, planned] of outline.sections.entries()) {
    const { heading, brief } = planned;
    const number = String(i + 1);
    const length = showLength(planned.length, outline.unit);
    const ledger = ledgerOf(written, room.ledger);
    const before = tail(written.at(-1)?.text ?? '', room.before);
    const section = await revise(job, ctx, {
      key: `section ${number}`,
      role: 'agent',
      progress: `Writing section ${number} of ${outline.sections.length}: ${heading} (${length}).`,
      system,
      request: await renderPrompt(ctx, 'document.section', {
        ...shared,
        ledger,
        before,
        number,
        heading,
        brief,
        length,
      }),
      schema: Draft,
      check: (draft) => checkSection(draft, planned, outline, written),
      retry: (problems) => renderPrompt(ctx, 'document.section.retry', { problems, length }),
    });
    written.push(section);
  }
  return written;
}
