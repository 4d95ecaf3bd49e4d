// Keeps a run's reports checked, whatever changes them.
import { readFile } from 'node:fs/promises';
import { type Citation, type Context, type Finishing, type Review, type Run, tellModel, Workspace } from 'heddle/pack';
import { messageOf } from '../../../../lib/errors.ts';
import { digestOf } from '../../../../lib/seen-files.ts';
import { failure } from '../../cite/check.ts';
import { sourcesOf } from '../../cite/run-sources.ts';
import { checkReport, citationsOf } from './check-report.ts';
import { openReport } from './formats.ts';
import { finishMarkdown } from './markdown-report.ts';
import { isMarkdownName, recordOf, reportsOf } from './record.ts';
import { checkSaved, HOW_TO_MEND, listed } from './save-report.ts';

/** Undefined if the file is gone. */
async function load(path: string, ctx: Context) {
  const workspace = await ctx.require(Workspace);
  const real = workspace.resolve(path, 'write');
  const shown = workspace.display(real);
  const bytes = await readFile(real).catch(() => undefined);
  const record = await recordOf(ctx, shown);
  return bytes && { real, shown, bytes, record, isChanged: record?.digest !== digestOf(bytes) };
}

/** `written` are the Markdown files that the call named, and `isWhole` says that it wrote all of them. */
export async function afterCall(
  call: { written: readonly string[]; isWhole: boolean },
  run: Run,
  ctx: Context,
): Promise<void> {
  const done = new Set<string>();
  for (const path of [...call.written, ...reportsOf(run)]) {
    try {
      const file = await load(path, ctx);
      if (!file?.isChanged || done.has(file.shown)) continue;
      done.add(file.shown);
      const isWhole = (call.isWhole && call.written.includes(path)) || (file.record?.isWhole ?? false);
      const told = isMarkdownName(path)
        ? await finishMarkdown(file, { isKnown: file.record !== undefined, isWhole }, run, ctx)
        : [await checkSaved(file, { isWhole }, run, ctx)];
      if (told.some(Boolean)) tellModel(ctx, told.filter(Boolean).join('\n'));
    } catch (error) {
      // The call itself has done its work, and must not be taken to have failed.
      tellModel(ctx, `${path} could not be checked. ${messageOf(error)}`);
    }
  }
}

/** Checks each report as it now is. The model is sent back only for what it has not been told. */
export async function reviewReports(
  paths: readonly string[],
  { answer, objections }: Finishing,
  run: Run,
): Promise<Review | undefined> {
  const { ctx } = run;
  const sources = await sourcesOf(run);
  const found: Citation[] = [];
  let hasNews = false;
  for (const path of paths) {
    const check = async () => {
      const file = await load(path, ctx);
      if (!file) return [];
      const { blocks } = await openReport(file.bytes, path, ctx);
      const checked = checkReport(blocks, sources, file.record?.isWhole ?? false);
      hasNews ||= file.isChanged && checked.findings.length > 0;
      return citationsOf(path, checked);
    };
    found.push(
      ...(await check().catch((error) => [failure(path, '', `${path} could not be checked. ${messageOf(error)}`)])),
    );
  }
  if (found.length === 0) return undefined;

  const own = run.state.attempt.reviewed?.citations ?? [];
  let number = Math.max(0, ...own.map((citation) => (citation.supported ? citation.number : 0)));
  const citations = [
    ...own,
    ...found.map((citation) => (citation.supported ? { ...citation, number: ++number } : citation)),
  ];
  const problems = listed(found.flatMap((citation) => (citation.supported ? [] : citation.problem)));
  if (!problems) return { citations };
  return {
    citations,
    answer: `${answer}\n\nCheck these before you send it, since the sources do not bear them out:\n${problems}`,
    objection: hasNews && objections === 0 ? `These do not hold:\n${problems}\n${HOW_TO_MEND}` : undefined,
  };
}
