const discounted = (gains: readonly number[]) => gains.reduce((sum, gain, rank) => sum + gain / Math.log2(rank + 2), 0);

/** One query's scores. The gain is the grade itself, as in trec_eval. */
export function scoreRanking(ranked: readonly string[], relevant: ReadonlyMap<string, number>) {
  const gains = ranked.map((id) => relevant.get(id) ?? 0);
  const ideal = [...relevant.values()].sort((a, b) => b - a);
  const recallAt = (depth: number) => gains.slice(0, depth).filter(Boolean).length / relevant.size;
  return {
    ndcg10: discounted(gains.slice(0, 10)) / discounted(ideal.slice(0, 10)),
    recall10: recallAt(10),
    recall100: recallAt(100),
  };
}
