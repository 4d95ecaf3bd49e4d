const RESAMPLES = 10_000;

export const sum = <T>(items: readonly T[], size: (item: T) => number): number =>
  items.reduce((total, item) => total + size(item), 0);

export const mean = (values: readonly number[]): number =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

export const quantile = (values: readonly number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))] ?? Number.NaN;

/** A 95% percentile bootstrap interval for a mean. It is seeded, so the same values give the same interval. */
export function bootstrap(values: readonly number[]): [low: number, high: number] {
  let state = 1;
  const draw = () => {
    // Park and Miller's generator.
    state = (state * 48_271) % 2_147_483_647;
    return values[Math.floor((state / 2_147_483_647) * values.length)] ?? 0;
  };
  const means = Array.from({ length: RESAMPLES }, () => mean(values.map(draw)));
  return [quantile(means, 0.025), quantile(means, 0.975)];
}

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
