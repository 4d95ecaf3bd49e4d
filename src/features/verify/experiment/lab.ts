import { hash } from 'node:crypto';
import type { Check, Context, Files, WorkspaceCopy } from 'heddle/pack';
import type { SuiteRun } from '../runners/suite-run.ts';
import type { TreeRun } from './classify-tests.ts';
import { KeptResults } from './kept-results.ts';

export interface RunOptions {
  readonly seconds: number;
  /** Only these test files. */
  readonly only?: readonly string[];
  readonly quiet?: boolean;
}

/** A check that can be run on any tree. */
export interface Trial extends Pick<Check, 'kind' | 'name' | 'chosenBy'> {
  /** All that says what it runs. */
  readonly definition: unknown;
  /** It has more to do after a test runner, and leaves that undone if a test fails. */
  readonly stopsEarly?: boolean;
  /** Its result on the workspace itself, if it has run there. */
  readonly result?: SuiteRun;
  run(options: RunOptions, ctx: Context): Promise<SuiteRun>;
}

const digestOf = (value: unknown) => hash('sha256', JSON.stringify(value));

/** Runs checks on the trees of one copy, within a time, and never the same thing twice unless that is the point. */
export class Lab {
  readonly copy: WorkspaceCopy;
  /** The time for all of its runs. */
  readonly seconds: number;
  readonly #kept: KeptResults;
  readonly #environment: string;
  readonly #deadline: number;
  readonly #runs = new Map<string, TreeRun>();
  readonly #treeDigests = new WeakMap<Files, string>();

  /** `environment` is all else that results rest on, such as the installed packages. */
  constructor(copy: WorkspaceCopy, environment: unknown, seconds: number) {
    this.copy = copy;
    this.seconds = seconds;
    this.#kept = new KeptResults(copy.ctx.home);
    this.#environment = digestOf(environment);
    this.#deadline = Date.now() + seconds * 1000;
  }

  get secondsLeft(): number {
    return (this.#deadline - Date.now()) / 1000;
  }

  isSameTree(a: Files, b: Files): boolean {
    return this.#digestOfTree(a) === this.#digestOfTree(b);
  }

  /** Undefined if no time is left. A later `round` runs it afresh, to see whether the result holds. */
  async run(
    trial: Trial,
    tree: Files,
    options: Partial<RunOptions> & { round?: number },
  ): Promise<TreeRun | undefined> {
    const { round = 0, quiet } = options;
    const only = options.only?.filter((path) => (tree.has(path) ? tree.get(path) : true));
    if (only?.length === 0)
      return { runners: [], tests: [], broken: [], output: '', seconds: 0, exitCode: 0, isNarrow: true };
    const key = digestOf([this.#environment, this.#digestOfTree(tree), trial.definition, only, round]);
    const known = this.#runs.get(key) ?? this.#kept.get(key);
    if (known) return known;
    const seconds = Math.min(options.seconds ?? Infinity, this.secondsLeft);
    if (seconds <= 0) return undefined;
    this.copy.reset(tree);
    const ran = await trial.run({ seconds, only, quiet }, this.copy.ctx);
    const run = { ...ran, isNarrow: only !== undefined, isCutShort: trial.stopsEarly && !!ran.exitCode };
    if (run.exitCode !== undefined) this.#runs.set(key, run);
    return run;
  }

  /** Keeps the new results for later experiments. A failure is kept only if the environment has shown itself sound. */
  keep({ isSound }: { isSound: boolean }): void {
    for (const [key, run] of this.#runs) if (isSound || run.exitCode === 0) this.#kept.set(key, run);
  }

  /** Whether a check is known to take long, on whatever tree. */
  isSlow(trial: Trial): boolean {
    return this.#kept.get(this.#slownessKey(trial)) !== undefined;
  }

  noteSlow(trial: Trial, run: TreeRun): void {
    this.#kept.set(this.#slownessKey(trial), { ...run, tests: [], output: '' });
  }

  #slownessKey({ definition }: Trial): string {
    return digestOf([this.#environment, definition]);
  }

  #digestOfTree(tree: Files): string {
    const digest = this.#treeDigests.get(tree) ?? this.copy.digestWith(tree);
    this.#treeDigests.set(tree, digest);
    return digest;
  }
}
