// Runs one check on as many trees as its results call for.

import { type Check, type TestFinding, verifying } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { environmentFault } from '../runners/environment-faults.ts';
import type { SuiteRun } from '../runners/suite-run.ts';
import { classifyTests, hasFailures, isWhole, type TreeName, type TreeRun } from './classify-tests.ts';
import type { Lab, Trial } from './lab.ts';
import type { Trees } from './trees.ts';

/** A suite that takes more than this share of the time is slow, and has its nearest tests run first. */
const QUICK_SHARE = 1 / 20;
/** A suite that takes longer is run again only in part, where that is enough. */
export const NARROW_SECONDS = 2;
/** A test that has changed its result gets this many runs on the original in which to do the same. */
const MAX_ROUNDS = 3;
/** A tree on which the suite takes this much longer than on another is taken to hang. That leaves time for a build. */
const PATIENCE = { times: 5, seconds: 60 };
/** As timeout(1) gives. */
const TIMED_OUT = 124;
const MAX_LISTED = 20;
const MAX_MESSAGE_LENGTH = 600;

const WHERE: Readonly<Record<TreeName, string>> = {
  final: 'with the change',
  withoutChange: 'without the change',
  original: 'on the original files',
  oldTests: 'with the tests as they were',
};

const anyPassed = ({ tests, exitCode }: SuiteRun) => exitCode === 0 || tests.some(({ status }) => status === 'passed');

/** A check as the receipt gives it, from its result on the final tree. */
export function checkOf({ kind, name, chosenBy }: Pick<Trial, 'kind' | 'name' | 'chosenBy'>, run: SuiteRun): Check {
  const { exitCode, output, runners, seconds } = run;
  const failed = run.tests.flatMap(({ id, status, file, message }): TestFinding[] =>
    status === 'failed'
      ? [{ name: id, finding: 'unexplained', file, message: message?.slice(0, MAX_MESSAGE_LENGTH) }]
      : [],
  );
  const fault = anyPassed(run) ? undefined : environmentFault(run);
  return {
    kind,
    name,
    chosenBy,
    passed: exitCode === 0,
    output,
    exitCode: kind === 'command' ? exitCode : undefined,
    runner: runners.join(', ') || undefined,
    seconds: Math.round(seconds * 10) / 10,
    tests: failed.length > 0 ? failed.slice(0, MAX_LISTED) : undefined,
    environment: fault?.certain ? `${fault.cause} ${fault.remedy}` : undefined,
    views: run.views,
  };
}

export class Comparison {
  readonly trial: Trial;
  readonly #lab: Lab;
  readonly #trees: Trees;
  readonly #nearest: readonly string[];
  readonly #results: Record<TreeName, TreeRun[]> = { final: [], original: [], withoutChange: [], oldTests: [] };
  #classified: { readonly runs: number; readonly findings: TestFinding[] } | undefined;
  #isSlow = false;
  #isShortOfTime = false;

  constructor(trial: Trial, lab: Lab, trees: Trees, nearest: readonly string[]) {
    this.trial = trial;
    this.#lab = lab;
    this.#trees = trees;
    this.#nearest = nearest;
  }

  /** The fullest result on the final tree. */
  get final(): TreeRun | undefined {
    const { final } = this.#results;
    return final.find(isWhole) ?? final.toSorted((a, b) => b.tests.length - a.tests.length)[0];
  }

  /** Without `seekProof`, it only looks for what the change broke. */
  async run({ seekProof }: { seekProof: boolean }): Promise<Check> {
    await this.#start();
    const [first] = this.#results.final;
    if (first && !anyPassed(first) && environmentFault(first)?.certain) return checkOf(this.trial, first);
    if (first && this.trial.chosenBy === 'user' && first.exitCode !== 0) return this.#failedCheck(first);
    // A finding that settles the verdict cuts the work short. If it proves to be chance, the rest is still to do.
    if ((await this.#compare(seekProof)) && !this.#isSettled()) await this.#compare(seekProof);
    return this.#check();
  }

  /** Gives whether it was cut short. */
  async #compare(seekProof: boolean): Promise<boolean> {
    if (this.#isSlow && this.#nearest.length > 0) await this.#gather(seekProof, this.#nearest);
    if (!this.#has('regression')) await this.#gather(seekProof && !this.#has('proof'));
    const wasCutShort = this.#isSettled();
    await this.#confirm();
    return wasCutShort;
  }

  /** Finds out whether the whole suite is quick, unless that is known. */
  async #start(): Promise<void> {
    const [lab, { trial }] = [this.#lab, this];
    const quick = lab.secondsLeft * QUICK_SHARE;
    if (trial.result) this.#results.final.push(trial.result);
    if (trial.kind !== 'command') return this.#need('final');
    if (trial.result) this.#isSlow = trial.result.runners.length > 0 && trial.result.seconds > quick;
    else if (lab.isSlow(trial)) this.#isSlow = true;
    else {
      const run = await this.#runOn('final', { seconds: quick });
      this.#isSlow = run?.exitCode === undefined;
      if (!run) return;
      if (!this.#isSlow) return void this.#results.final.push(run);
      // If the original is quick, it is the change that hangs.
      const original = await this.#runOn('original', { seconds: quick / 2 });
      this.#isSlow = original?.exitCode === undefined;
      if (original && !this.#isSlow) this.#results.original.push(original);
      else lab.noteSlow(trial, run);
    }
  }

  /** The user's check must pass whatever the original does, so that is run only to see whose fault a failure is. */
  async #failedCheck(final: TreeRun): Promise<Check> {
    if (!anyPassed(final) && environmentFault(final)) await this.#need('original');
    return { ...checkOf(this.trial, final), environment: this.#environment() };
  }

  async #gather(seekProof: boolean, only?: readonly string[]): Promise<void> {
    const { tests, setup } = this.#trees;
    await this.#need('final', only);
    // The narrow runs have already compared the changed files, unless one of them bears on other tests too.
    const narrow = this.#results.final.filter(({ isNarrow }) => isNarrow);
    const holdsTests = (path: string) => narrow.some((run) => run.tests.some(({ file }) => file === path));
    const isCompared = this.#isSlow && !only && setup.length === 0 && tests.every(({ path }) => holdsTests(path));
    const comparesTests = tests.length + setup.length > 0 && !isCompared;
    if (comparesTests || this.#results.final.some(hasFailures)) await this.#need('original', only);
    if (this.#has('regression') || this.#environment()) return;
    if (comparesTests) await this.#need('oldTests', only);
    if (seekProof && !this.#isSettled()) await this.#need('withoutChange', only);
  }

  /** Runs again the trees that a finding rests on, since a test that changes its result is no evidence. */
  async #confirm(): Promise<void> {
    const isNarrowed = this.#isSlow || (this.final?.seconds ?? 0) > NARROW_SECONDS;
    const only = isNarrowed ? this.#filesWithFindings() : undefined;
    const again = async (tree: TreeName, round: number) => {
      const run = await this.#runOn(tree, { only, round });
      if (run && !this.#results[tree].includes(run)) this.#results[tree].push(run);
    };
    // The tree that was built last goes first.
    if (this.#has('proof')) await again('withoutChange', 1);
    if (this.#has('regression') || this.#has('proof')) await again('final', 1);
    if (this.#has('removed') || this.#has('bypassed')) await again('oldTests', 1);
    if (this.#has('regression') && this.#findings().some(({ name }) => this.#passedBefore(name)))
      await again('original', 1);
    for (let round = 1; round <= MAX_ROUNDS && this.#has('unsteady'); round++) await again('original', round + 1);
  }

  #passedBefore(name: string): boolean {
    return this.#results.original.some(({ tests, exitCode }) =>
      name === this.trial.name ? exitCode === 0 : tests.some(({ id, status }) => id === name && status === 'passed'),
    );
  }

  /** Undefined if a finding has no file, so that only the whole suite would show it again. */
  #filesWithFindings(): string[] | undefined {
    const files = this.#findings().flatMap(({ finding, file }) => (finding === 'failing' ? [] : [file]));
    return files.every((file) => file !== undefined)
      ? [...new Set(files)]
      : this.#isSlow && this.#nearest.length > 0
        ? [...this.#nearest]
        : undefined;
  }

  async #need(tree: TreeName, only?: readonly string[]): Promise<void> {
    const known = this.#results[tree];
    if (known.some((run) => isWhole(run) || (only && run.isNarrow))) return;
    const isFinal = tree !== 'final' && this.#lab.isSameTree(this.#trees[tree], this.#trees.final);
    const runs = isFinal ? this.#results.final : [await this.#runOn(tree, { only })].filter((run) => !!run);
    known.push(...runs.filter((run) => !known.includes(run)));
    if (runs.every(({ exitCode }) => exitCode === undefined)) this.#isShortOfTime = true;
  }

  async #runOn(tree: TreeName, options: Parameters<Lab['run']>[2]): Promise<TreeRun | undefined> {
    const { kind, name } = this.trial;
    const what = `${options.only ? 'the nearest tests of ' : ''}${kind === 'command' ? '' : 'the exercise '}"${oneLine(name, 80)}"`;
    if (!options.round) this.#lab.copy.ctx.emit(verifying(`Running ${what} ${WHERE[tree]}`));
    const usual = [...this.#results.final, ...this.#results.original].find(isWhole)?.seconds ?? Infinity;
    const patience = usual * PATIENCE.times + Math.min(PATIENCE.seconds, this.#lab.seconds / 10);
    const quiet = tree !== 'final' || !!options.round;
    const run = await this.#lab.run(this.trial, this.#trees[tree], { seconds: patience, ...options, quiet });
    if (!run || run.exitCode !== undefined || run.seconds < patience) return run;
    const message = `It did not end in ${Math.round(patience)} s.`;
    return { ...run, exitCode: TIMED_OUT, output: `${message}\n${run.output}`, broken: [{ group: '', message }] };
  }

  #findings(): TestFinding[] {
    const runs = Object.values(this.#results).flat().length;
    if (this.#classified?.runs !== runs) this.#classified = { runs, findings: this.#classify() };
    return this.#classified.findings;
  }

  #classify(): TestFinding[] {
    const { final, original, withoutChange, oldTests } = this.#results;
    const isSame = (tree: TreeName, other: TreeName) => this.#lab.isSameTree(this.#trees[tree], this.#trees[other]);
    const both = [...new Set([...original, ...withoutChange])];
    const results = {
      final,
      original: isSame('original', 'withoutChange') ? both : original,
      withoutChange: isSame('original', 'withoutChange') ? both : withoutChange,
      oldTests: isSame('oldTests', 'final') ? final : oldTests,
    };
    return classifyTests(results, this.trial.name, this.#trees);
  }

  /** Whether no proof could make it verified. */
  #isSettled(): boolean {
    return this.#has('regression') || this.#has('bypassed');
  }

  #has(wanted: TestFinding['finding']): boolean {
    return this.#findings().some(({ finding }) => finding === wanted);
  }

  /** What keeps the check from running on either tree. */
  #environment(): string | undefined {
    const { final } = this;
    const { original } = this.#results;
    if (!final || anyPassed(final)) return undefined;
    const fault = environmentFault(final);
    const isShared = original.length > 0 && original.every((run) => !anyPassed(run) && environmentFault(run));
    return fault && (fault.certain || isShared) ? `${fault.cause} ${fault.remedy}` : undefined;
  }

  #check(): Check {
    const final = this.final ?? { runners: [], tests: [], broken: [], output: '', seconds: 0 };
    const check = checkOf(this.trial, final);
    const environment = this.#environment();
    if (environment) return { ...check, environment };
    const onCopy = this.trial.result && this.#results.final.filter((run) => run !== this.trial.result);
    if (onCopy?.length && !onCopy.some(anyPassed))
      return { ...check, trouble: `it fails on a copy of the workspace: ${oneLine(onCopy[0]?.output ?? '', 300)}` };

    const byFinding = Map.groupBy(this.#findings(), ({ finding }) => finding);
    const passed = final.tests.filter(({ status }) => status === 'passed').length;
    const oldTests = this.#results.oldTests.find(isWhole);
    const listed = [...byFinding.values()].flatMap((tests) => tests.slice(0, MAX_LISTED));
    return {
      ...check,
      passed: check.passed && isWhole(final),
      counts: { passed, ...Object.fromEntries(Array.from(byFinding, ([finding, { length }]) => [finding, length])) },
      tests: listed.map((test) => ({ ...test, message: test.message?.slice(0, MAX_MESSAGE_LENGTH) })),
      passedOnOriginals: oldTests && check.passed ? oldTests.exitCode === 0 : undefined,
      isPartial: this.#isShortOfTime || !this.final || undefined,
      provesNothing: !byFinding.has('proof'),
    };
  }
}
