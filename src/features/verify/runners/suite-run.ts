import type { PageView } from 'heddle/pack';

export interface TestResult {
  /** As a person would name it. It is unique in its run, and the same on any tree: no line number, counter or absolute path. */
  readonly id: string;
  readonly status: 'passed' | 'failed' | 'skipped';
  /** What is loaded or compiled as one: a file, a package or a target. */
  readonly group: string;
  /** Relative to the workspace, if the runner says. */
  readonly file?: string;
  /** Why it failed. */
  readonly message?: string;
}

/** What one run of a test command showed. */
export interface SuiteRun {
  /** The runners whose reports were read, such as "pytest". With none, there is only the exit code. */
  readonly runners: readonly string[];
  readonly tests: readonly TestResult[];
  /** A runner was started, and had no test to run. */
  readonly foundNoTests?: boolean;
  /** The groups that did not compile or load, or that crashed, so that some of their tests have no result. */
  readonly broken: readonly { readonly group: string; readonly message: string }[];
  /** Undefined if it was stopped for time. */
  readonly exitCode?: number;
  /** Both ends of what it printed, as a person would read it, with secrets hidden. */
  readonly output: string;
  readonly seconds: number;
  /** An exercise's screenshots. */
  readonly views?: readonly PageView[];
}
