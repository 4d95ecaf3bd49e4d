import type { Arm } from './options.ts';
import type { Trial } from './store.ts';
import type { Task } from './task.ts';

/** One task of each level in turn. */
function acrossLevels(tasks: readonly Task[]): Task[] {
  return [...Map.groupBy(tasks, ({ level }) => level).values()]
    .flatMap((level) => level.map((task, turn) => ({ task, turn })))
    .sort((a, b) => a.turn - b.turn)
    .map(({ task }) => task);
}

/**
 * Every task is tried in each arm before any is tried again, so an evaluation that stops early is still balanced.
 * The arms take turns to go first, because the second finds the provider's prompt cache warm.
 */
export function schedule(tasks: readonly Task[], arms: readonly Arm[], rounds: number): Trial[] {
  const ordered = acrossLevels(tasks);
  return Array.from({ length: rounds }, (_, round) =>
    ordered.flatMap((task, place) =>
      ((round + place) % 2 === 0 ? arms : arms.toReversed()).map((arm) => ({ task, arm, number: round + 1 })),
    ),
  ).flat();
}
