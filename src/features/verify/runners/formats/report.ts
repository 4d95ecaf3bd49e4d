import type { SuiteRun } from '../suite-run.ts';

/** What one report says. Ids may repeat, and messages may be of any length. */
export interface Report extends Pick<SuiteRun, 'tests' | 'broken'> {
  /** The groups that began and did not end. They crashed, unless the time ran out. */
  readonly unfinished?: readonly string[];
  /** The runner said that it came to its end, so a failure with no results means that it found no tests. */
  readonly hasEnded?: boolean;
}

export interface ReportSource {
  /** The workspace, as the command saw it. */
  readonly root: string;
}

export type Format = (text: string, from: ReportSource) => Report | Promise<Report>;

export const relativeTo = (root: string, path: string): string =>
  path.startsWith(`${root}/`) ? path.slice(root.length + 1) : path;
