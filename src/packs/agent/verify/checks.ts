import { type Check, type Citation, notice, Snapshots } from '../../../contracts/index.ts';
import { messageOf } from '../../../kernel/index.ts';
import { clip, oneLine } from '../../../text/clip.ts';
import { plural } from '../../../text/format.ts';
import type { Run } from '../run.ts';
import type { Changed, Facts } from './evidence.ts';
import { runCommand, runExercise } from './run-check.ts';

const LONGEST_REPORT = 4000;

/** Runs `work` as a step of the run, so that what it changes can be undone, with some files as they first were. */
async function asStep<T>(
  { log, ctx }: Run,
  originals: readonly Changed[] | undefined,
  work: () => Promise<T>,
): Promise<T> {
  if (ctx.place.workspace === null) return work();
  const author = { runId: log.runId, step: log.state.steps };
  return (await ctx.require(Snapshots)).step(author, ctx, work, { originals: originals?.map(({ path }) => path) });
}

async function withOriginals(run: Run, originals: readonly Changed[], work: () => Promise<Check>) {
  try {
    return await asStep(run, originals, work);
  } catch (error) {
    run.ctx.signal.throwIfAborted();
    return { passed: false, output: `The originals could not be put back: ${messageOf(error)}`, broken: true };
  }
}

/** Tries a check that has passed again, with the files that it rests on as they were before the run. */
async function alsoOnOriginals(
  check: Check,
  run: Run,
  originals: readonly Changed[],
  again: () => Promise<Check>,
): Promise<Check> {
  if (!check.passed || originals.length === 0) return check;
  run.ctx.emit(
    notice(`Checking again with the original ${oneLine(originals.map(({ shown }) => shown).join(', '), 200)}`),
  );
  const { passed, output } = await withOriginals(run, originals, again);
  return { ...check, passedOnOriginals: passed, output: passed ? check.output : output };
}

/** The user's checks, on the final tree. */
export async function userChecks(run: Run, { altered }: Facts): Promise<Check[]> {
  const { ctx, log } = run;
  const checks: Check[] = [];
  for (const command of log.state.terms.checks ?? []) {
    const once = () => runCommand(command, ctx);
    ctx.emit(notice(`Checking: ${oneLine(command, 200)}`));
    checks.push(await alsoOnOriginals(await asStep(run, undefined, once), run, altered, once));
  }
  return checks;
}

/**
 * The exercises that ran on the final tree. With `tryOut`, those that passed are put to two tests: they must not rest
 * on an altered test, and they must fail without the run's changes, or they show nothing about them.
 */
export async function exerciseChecks(run: Run, facts: Facts, { tryOut }: { tryOut: boolean }): Promise<Check[]> {
  const checks: Check[] = [];
  for (const exercise of facts.exercises) {
    const { name, passed, observation } = exercise;
    const again = () => runExercise(exercise, run.ctx);
    let check: Check = { kind: 'exercise', name, chosenBy: 'model', passed, output: clip(observation, LONGEST_REPORT) };
    // What only exercises wrote is their output, and no part of the work.
    const work = facts.changed.filter(({ shown }) => !isOnlyOutput(shown, facts));
    if (tryOut && passed && work.length > 0) {
      check = await alsoOnOriginals(
        check,
        run,
        facts.altered.filter(({ guarded }) => guarded),
        again,
      );
      run.ctx.emit(notice(`Trying "${oneLine(name, 80)}" without this run's changes`));
      const before = await withOriginals(run, facts.changed, again);
      const provesNothing = before.passed || 'broken' in before;
      // Its failure there means something only if it passes when it is repeated here.
      const repeated = provesNothing ? undefined : await withOriginals(run, [], again);
      check =
        repeated?.passed === false
          ? { ...check, passed: false, output: `It passed once, but not when Heddle repeated it.\n${repeated.output}` }
          : { ...check, provesNothing };
    }
    checks.push(check);
  }
  return checks;
}

function isOnlyOutput(path: string, { deeds }: Facts): boolean {
  const writers = deeds.filter(({ files }) => files.includes(path));
  return writers.length > 0 && writers.every(({ evidence }) => evidence?.kind === 'exercise');
}

/** Citations show what a source says. They show nothing of a file that the run wrote, or of whether code works. */
export function citationCheck(citations: readonly Citation[], { changed }: Facts, changedCode: boolean): Check[] {
  if (citations.length === 0) return [];
  const problems = citations.flatMap((citation) => (citation.supported ? [] : citation.problem));
  const isSound = (citation: Citation) =>
    citation.supported && !citation.stale && !changed.some(({ shown }) => shown === citation.source);
  return [
    {
      kind: 'citations',
      name: plural(citations.length, 'citation'),
      chosenBy: 'model',
      passed: problems.length === 0,
      output: problems.join('\n'),
      provesNothing: changedCode || !citations.every(isSound),
    },
  ];
}
