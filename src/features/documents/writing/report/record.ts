// What a session remembers of each file that it has put citations in.
import { type Context, CurrentRun, type Run, remember } from 'heddle/pack';

const PREFIX = 'report: ';

export interface ReportRecord {
  /** Of the content that the model was last told about. */
  readonly digest: string;
  /** All of it is this session's writing, so all of its numbers are checked. */
  readonly isWhole: boolean;
}

/** Without a record, it is no longer a report. */
export const recordReport = (ctx: Context, path: string, record?: ReportRecord): void =>
  remember(ctx, PREFIX + path, record ? JSON.stringify(record) : '');

export async function recordOf(ctx: Context, path: string): Promise<ReportRecord | undefined> {
  const run = ctx.bound(CurrentRun);
  const stored = run?.recall(PREFIX + path) ?? (await run?.recallEarlier?.(PREFIX + path));
  return stored ? JSON.parse(stored) : undefined;
}

export const reportsOf = ({ state }: Run): string[] =>
  Object.entries(state.memory).flatMap(([key, value]) =>
    value && key.startsWith(PREFIX) ? key.slice(PREFIX.length) : [],
  );

export const isMarkdownName = (path: string): boolean => /\.(md|markdown)$/i.test(path);
