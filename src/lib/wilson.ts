/** The standard normal quantile that leaves 2.5% in each tail. */
const Z = 1.959964;

/**
 * The 95% Wilson score interval of a success rate. Unlike the normal approximation, it stays
 * honest with few trials and at rates near 0 or 1. With no trials, any rate is possible.
 */
export function wilson(successes: number, trials: number): [low: number, high: number] {
  if (trials === 0) return [0, 1];
  const centre = successes + Z ** 2 / 2;
  const margin = Z * Math.sqrt((successes * (trials - successes)) / trials + Z ** 2 / 4);
  const scale = trials + Z ** 2;
  return [successes === 0 ? 0 : (centre - margin) / scale, successes === trials ? 1 : (centre + margin) / scale];
}
