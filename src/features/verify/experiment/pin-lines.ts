// Breaks each changed piece of code in turn, to see whether a test notices.

import { type ChangedLines, type Files, verifying } from 'heddle/pack';
import { plural } from '../../../lib/format.ts';
import type { Piece } from '../source/mutants.ts';
import { hasDied, type TreeRun } from './classify-tests.ts';
import { type Comparison, NARROW_SECONDS } from './compare.ts';
import type { Lab } from './lab.ts';
import { declarationsIn, piecesIn } from './pieces.ts';
import { type Trees, textOf, withText } from './trees.ts';

/** Broken code may loop for ever. It gets this many times as long as the suite, and some more to be built. */
const PATIENCE = { times: 3, seconds: 5 };

/** A mutant that does not compile, or that a linter refuses, says nothing of the tests. */
type Reaction = 'noticed' | 'survived' | 'invalid' | 'untried';

function reactionOf(run: TreeRun, final: TreeRun): Reaction {
  if (final.runners.length === 0) return run.exitCode === 0 ? 'survived' : 'noticed';
  const passed = new Set(final.tests.flatMap(({ id, status }) => (status === 'passed' ? id : [])));
  if (run.tests.some(({ id, status }) => status === 'failed' && passed.has(id))) return 'noticed';
  return hasDied(run) || run.broken.length > final.broken.length ? 'invalid' : 'survived';
}

function firstDifference(before: string, after: string): number {
  const lines = after.split('\n');
  return before.split('\n').findIndex((line, index) => line !== lines[index]) + 1;
}

/** Whether a change should keep behaviour as it is. That is `assumed` where nobody has said what it is for. */
export type KeepsBehaviour = 'asked' | 'assumed' | false;

/** Whether a piece is tested well enough to show that behaviour is kept. Where that is only assumed, reaching it will not do. */
export const showsKept = ({ status }: ChangedLines, keepsBehaviour: KeepsBehaviour): boolean =>
  status === 'pinned' || (status === 'reached' && keepsBehaviour === 'asked');

interface Breaking {
  readonly lab: Lab;
  readonly trees: Trees;
  readonly nearest: readonly string[];
  readonly seconds: number;
  readonly keepsBehaviour: KeepsBehaviour;
}

export async function pinLines(
  comparisons: readonly Comparison[],
  { lab, trees, nearest, seconds, keepsBehaviour }: Breaking,
): Promise<ChangedLines[]> {
  const deadline = Date.now() + seconds * 1000;
  const lines: ChangedLines[] = [];
  // For as long as the verdict rests on it, this gets all the time that is left.
  const secondsLeft = () =>
    keepsBehaviour && lines.every((line) => showsKept(line, keepsBehaviour))
      ? lab.secondsLeft
      : Math.min(lab.secondsLeft, (deadline - Date.now()) / 1000);

  async function reactionTo(tree: Files): Promise<Reaction> {
    const reactions: Reaction[] = [];
    for (const { trial, final } of comparisons) {
      if (!final || final.foundNoTests) continue;
      const isNarrowed = final.runners.length > 0 && final.seconds > NARROW_SECONDS && nearest.length > 0;
      for (const only of isNarrowed ? [nearest, undefined] : [undefined]) {
        const left = secondsLeft();
        const patience = final.seconds * PATIENCE.times + PATIENCE.seconds;
        const limit = Math.min(patience, left + PATIENCE.seconds);
        const run =
          left > (only ? 0 : final.seconds / 2) && (await lab.run(trial, tree, { only, seconds: limit, quiet: true }));
        const stopped = run && run.seconds >= patience - 1 ? 'noticed' : 'untried';
        const reaction = run && run.exitCode !== undefined ? reactionOf(run, final) : stopped;
        if (reaction === 'noticed' || reaction === 'invalid') return reaction;
        reactions.push(reaction);
      }
    }
    return reactions.includes('untried') ? 'untried' : 'survived';
  }

  async function tryPiece({ path, from, to, mutants, crash }: Piece & { path: string }): Promise<ChangedLines[]> {
    const version = lab.copy.read(path);
    const survivors = new Set<number>();
    async function react(text: string): Promise<Reaction> {
      const reaction = await reactionTo(new Map([[path, withText(version, text)]]));
      if (reaction === 'survived') survivors.add(Math.max(from, firstDifference(textOf(version) ?? '', text)));
      return reaction;
    }
    const whole = (status: ChangedLines['status']) => [{ path, from, to, status }];
    // A test may well pin the piece's other lines, so only those that were broken are named.
    const broken = (status: ChangedLines['status']) =>
      [...survivors].sort((a, b) => a - b).map((line) => ({ path, from: line, to: line, status }));

    for (const mutant of mutants) {
      const reaction = await react(mutant);
      if (reaction === 'noticed') return whole('pinned');
      if (reaction === 'untried') return whole('untried');
    }
    const isReached = crash !== undefined && (await react(crash)) === 'noticed';
    if (survivors.size > 0) return broken(isReached ? 'reached' : 'unreached');
    return whole(isReached ? 'pinned' : 'untried');
  }

  const found = piecesIn(trees.source, { isWhole: !!keepsBehaviour });
  const pieces = found.length === 0 && keepsBehaviour === 'asked' ? declarationsIn(trees.source) : found;
  if (pieces.length > 0 && secondsLeft() > 0)
    lab.copy.ctx.emit(
      verifying(`Breaking ${plural(pieces.length, 'piece')} of the change, to see whether a test notices`),
    );
  for (const piece of pieces) lines.push(...(await tryPiece(piece)));
  return lines;
}
