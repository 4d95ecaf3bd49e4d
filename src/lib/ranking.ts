interface Scored {
  readonly id: number;
  readonly score: number;
}

export const bestFirst = (scores: Iterable<readonly [number, number]>): Scored[] =>
  Array.from(scores, ([id, score]) => ({ id, score })).sort((a, b) => b.score - a.score || a.id - b.id);

/** Scores from 0 to 1. A ranking that ends early has every match there is, so what it lacks scored 0, not its least. */
export function scaled(ranking: readonly Scored[], isWhole = false): Scored[] {
  const most = ranking[0]?.score ?? 0;
  const least = Math.min(ranking.at(-1)?.score ?? 0, isWhole ? 0 : Infinity);
  return ranking.map(({ id, score }) => ({ id, score: most > least ? (score - least) / (most - least) : 1 }));
}
