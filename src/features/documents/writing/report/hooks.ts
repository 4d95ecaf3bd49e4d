// Every call and every answer meets these, so they load the rest only when there is a report.
import { type CallHook, type RunHooks, runOf } from 'heddle/pack';
import { isMarkdownName, recordOf, reportsOf } from './record.ts';

const TEXT_TOOLS = ['write_file', 'edit_file', 'apply_patch'];
const MAY_CITE = /\[P\d|: *\\?["“]|: figure\]|```chart/;
const CHECK_THEMSELVES = ['write_docx', 'edit_docx', 'write_document'];

/** Gives a Markdown file its footnotes, and checks again any report that a call has changed. */
export const followReports: CallHook = async ({ command, input, permissions }, ctx, next) => {
  const outcome = await next();
  const run = runOf(ctx);
  if (!run || outcome.kind === 'failed' || CHECK_THEMSELVES.includes(command.name)) return outcome;
  const named = TEXT_TOOLS.includes(command.name) ? ((await command.paths?.(input, ctx)) ?? []) : [];
  const written = named.filter(isMarkdownName);
  let isDue = permissions.some((permission) => permission !== 'read') && reportsOf(run).length > 0;
  for (const path of written)
    isDue ||= MAY_CITE.test(JSON.stringify(input)) || (await recordOf(ctx, path)) !== undefined;
  if (isDue)
    await (await import('./follow.ts')).afterCall({ written, isWhole: command.name === 'write_file' }, run, ctx);
  return outcome;
};

export const checkReports: RunHooks['beforeFinish'] = async (finishing, run) => {
  const changed = run.state.files.filter((path) => isMarkdownName(path) || /\.docx$/i.test(path));
  const paths = [];
  for (const path of new Set([...reportsOf(run), ...changed])) if (await recordOf(run.ctx, path)) paths.push(path);
  return paths.length > 0 ? (await import('./follow.ts')).reviewReports(paths, finishing, run) : undefined;
};
