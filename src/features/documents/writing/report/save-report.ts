// Saves a report, and checks what was saved.

import { readFile } from 'node:fs/promises';
import { type Context, type Run, remember } from 'heddle/pack';
import { CITING_A_SCRIPT } from '../../../../lib/citing.ts';
import { plural } from '../../../../lib/format.ts';
import { contentKey, digestOf } from '../../../../lib/seen-files.ts';
import { writeAtomically } from '../../../../lib/write-file.ts';
import { sourcesOf } from '../../cite/run-sources.ts';
import { bullets } from '../job.ts';
import { type CheckedReport, checkReport } from './check-report.ts';
import { openReport } from './formats.ts';
import { recordReport } from './record.ts';

const MAX_LISTED = 40;

export interface Target {
  readonly real: string;
  readonly shown: string;
}

export async function saveFile({ real, shown }: Target, bytes: Buffer, ctx: Context): Promise<void> {
  await writeAtomically(real, shown, bytes);
  ctx.emit({ type: 'file.changed', path: shown });
}

export const listed = (lines: readonly string[]): string =>
  bullets(lines.length > MAX_LISTED ? [...lines.slice(0, MAX_LISTED), `and ${lines.length - MAX_LISTED} more`] : lines);

export const HOW_TO_MEND = `Mend each with a small edit: correct it, cite it, or add [calc: 3 - 1 = 2]. ${CITING_A_SCRIPT} After a number of your own, write (proposed), (assumed) or (estimated).`;

function describe(shown: string, { citations, findings, numbers }: CheckedReport, failed: readonly string[]): string {
  const what = `${plural(citations.length, 'citation')} and ${plural(numbers, 'number')}`;
  const problems = [...failed, ...findings.map(({ problem }) => problem)];
  if (problems.length === 0) return `Checked ${shown} as saved: its ${what} agree with the sources.`;
  return `Checked ${shown} as saved (${what}). These do not hold, and are marked in it until they do:\n${listed(problems)}\n${HOW_TO_MEND}`;
}

/** Reads a report back, and marks what fails. Gives what the model is told. `failed` are quotes that never reached the file. */
export async function checkSaved(
  file: Target,
  { isWhole, failed = [] }: { isWhole: boolean; failed?: readonly string[] },
  run: Run,
  ctx: Context,
): Promise<string | undefined> {
  const bytes = await readFile(file.real);
  const report = await openReport(bytes, file.shown, ctx);
  const checked = checkReport(report.blocks, await sourcesOf(run), isWhole);
  const marked = report.marked(checked.findings);
  if (!marked.equals(bytes)) await saveFile(file, marked, ctx);
  const digest = digestOf(marked);
  // These are no changes of a person's, which a later write could lose.
  if (isWhole) remember(ctx, contentKey(file.real), digest);
  const isCited = checked.citations.length + checked.findings.length + failed.length > 0;
  recordReport(ctx, file.shown, isCited ? { digest, isWhole } : undefined);
  return isCited ? describe(file.shown, checked, failed) : undefined;
}
