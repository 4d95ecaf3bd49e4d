import { type Check, type Citation, notice, type Run, snapshots } from 'heddle/pack';
import { clip, oneLine } from '../../lib/clip.ts';
import { plural } from '../../lib/format.ts';
import { type Changed, changedFiles, type Facts, rewritten } from './facts.ts';
import { type Attempt, onCopy } from './on-copy.ts';
import { MAX_OUTPUT_LENGTH, runCommand, runExercise } from './run-check.ts';

type Trial = { readonly passed: boolean; readonly output: string } | { readonly trouble: string };

/** A failure with the originals means something only if the same check passes on a copy without them. */
async function tryWith(originals: readonly Changed[], run: Run, attempt: Attempt): Promise<Trial> {
  const tried = await onCopy(run, originals, attempt);
  const control = typeof tried === 'string' || tried.passed ? tried : await onCopy(run, [], attempt);
  if (typeof tried === 'string' || typeof control === 'string') return { trouble: `no copy could be made: ${control}` };
  return control.passed
    ? tried
    : { trouble: `it fails when it is repeated on a plain copy: ${oneLine(control.output, 300)}` };
}

/** Tries a check that has passed again, with the files that it rests on as they were before the run. */
async function alsoOnOriginals(
  check: Check,
  run: Run,
  originals: readonly Changed[],
  attempt: Attempt,
): Promise<Check> {
  if (!check.passed || originals.length === 0) return check;
  run.ctx.emit(
    notice(`Checking a copy with the original ${oneLine(originals.map(({ shown }) => shown).join(', '), 200)}`),
  );
  const trial = await tryWith(originals, run, attempt);
  if ('trouble' in trial) return { ...check, ...trial };
  return { ...check, passedOnOriginals: trial.passed, output: trial.passed ? check.output : trial.output };
}

const commandAttempt =
  (command: string): Attempt =>
  async (ctx, moved) => ({ ...(await runCommand(moved(command), ctx)), name: command });

/** As a step of the run, so that what it changes can be undone. A read-only run's checks get a copy. */
async function onFinalTree(command: string, run: Run): Promise<Check> {
  const { ctx } = run;
  ctx.emit(notice(`Checking: ${oneLine(command, 200)}`));
  if (!ctx.guards.readOnly)
    return (await ctx.require(snapshots)).step({ runId: run.id, step: run.state.steps }, ctx, () =>
      runCommand(command, ctx),
    );
  const check = await onCopy(run, [], commandAttempt(command));
  return typeof check === 'string'
    ? { kind: 'command', name: command, chosenBy: 'user', passed: false, output: `It could not run: ${check}` }
    : check;
}

/** The user's checks, and the files as those last found them. */
export async function userChecks(run: Run, facts: Facts): Promise<{ checks: Check[]; checked: readonly Changed[] }> {
  const commands = run.state.terms.checks ?? [];
  const runAll = async () => {
    const results: Check[] = [];
    for (const command of commands) results.push(await onFinalTree(command, run));
    return results;
  };
  let checked = facts.changed;
  let results = await runAll();
  const now = commands.length > 0 ? await changedFiles(run.ctx) : checked;
  // A formatter among them has made another tree, and it is the final one that counts.
  if (results.every(({ passed }) => passed) && rewritten(checked, now, facts).length > 0) {
    checked = now;
    results = await runAll();
  }
  const checks: Check[] = [];
  for (const check of results)
    checks.push(await alsoOnOriginals(check, run, facts.altered, commandAttempt(check.name)));
  return { checks, checked };
}

function isOnlyOutput(path: string, { actions }: Facts): boolean {
  const writers = actions.filter(({ files }) => files.includes(path));
  return writers.length > 0 && writers.every(({ evidence }) => evidence?.kind === 'exercise');
}

/** It must not rest on an altered test, and it must fail without the run's changes, or it shows nothing about them. */
async function tryOut(check: Check, attempt: Attempt, run: Run, facts: Facts): Promise<Check> {
  if (facts.changed.every(({ shown }) => isOnlyOutput(shown, facts))) return { ...check, provesNothing: true };
  run.ctx.emit(notice(`Trying "${oneLine(check.name, 80)}" on a copy without this run's changes`));
  const before = await tryWith([...facts.changed, ...facts.output], run, attempt);
  if ('trouble' in before) return { ...check, ...before };
  if (before.passed) return { ...check, provesNothing: true };
  return alsoOnOriginals(
    { ...check, provesNothing: false },
    run,
    facts.altered.filter(({ guarded }) => guarded),
    attempt,
  );
}

/** The exercises that ran on the final tree, and those that last failed on an earlier one. With `relied`, the verdict rests on them. */
export async function exerciseChecks(run: Run, facts: Facts, { relied }: { relied: boolean }): Promise<Check[]> {
  const checks: Check[] = [];
  for (const { name, input, passed, observation, isFresh } of facts.exercises) {
    const attempt: Attempt = (ctx, moved) =>
      runExercise(
        {
          name,
          input: JSON.parse(JSON.stringify(input), (_key, value) => (typeof value === 'string' ? moved(value) : value)),
        },
        ctx,
      );
    const recorded: Check = {
      kind: 'exercise',
      name,
      chosenBy: 'model',
      passed,
      output: clip(observation, MAX_OUTPUT_LENGTH),
    };
    const again = isFresh ? recorded : await onCopy(run, [], attempt);
    const check = typeof again === 'string' ? recorded : again;
    checks.push(relied && check.passed ? await tryOut(check, attempt, run, facts) : check);
  }
  return checks;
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
