import { basename } from 'node:path';
import type { Source } from 'heddle/pack';
import type { Facts } from '../shelf.ts';
import { sizeAndTime } from '../stamp.ts';
import type { Job } from './read.ts';

/**
 * Pairs new files with ones that have gone and look the same, so that a renamed folder keeps its vectors. A wrong
 * guess does no harm: the file is read afresh, and only a passage with the same text keeps its vector.
 */
export function findMoves(jobs: readonly Job[], gone: ReadonlyMap<string, Facts>) {
  const left = Map.groupBy(
    Array.from(gone, ([name, facts]) => ({ name, facts })),
    ({ facts }) => sizeAndTime(facts.stamp),
  );
  const moves: { from: string; to: Source<Facts> }[] = [];
  const paired = jobs.map((job): Job => {
    const alike = job.before ? undefined : left.get(sizeAndTime(job.stamp));
    const [old] =
      alike?.splice(
        Math.max(
          0,
          alike.findIndex(({ name }) => basename(name) === basename(job.name)),
        ),
        1,
      ) ?? [];
    if (!old) return job;
    // With no recipe, it is still read if this process is killed first.
    moves.push({ from: old.name, to: { name: job.name, facts: { ...old.facts, recipe: '' } } });
    return { ...job, before: old.facts };
  });
  return { jobs: paired, moves };
}
