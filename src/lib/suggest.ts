function distance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min((row[j] ?? 0) + (a[i] === b[j] ? 0 : 1), (row[j + 1] ?? 0) + 1, (next[j] ?? 0) + 1));
    }
    row = next;
  }
  return row[b.length] ?? 0;
}

/** The choice that `word` most likely misspells, if one is near enough. */
export function closest(word: string, choices: readonly string[]): string | undefined {
  const tolerance = Math.max(2, Math.floor(word.length / 3));
  return choices
    .filter((choice) => Math.abs(choice.length - word.length) <= tolerance)
    .map((choice) => ({ choice, distance: distance(word.toLowerCase(), choice.toLowerCase()) }))
    .filter((candidate) => candidate.distance <= tolerance)
    .sort((a, b) => a.distance - b.distance)[0]?.choice;
}

/** The way forward from a name that does not exist: the nearest one, or else all of them. */
export function suggest(word: string, choices: readonly string[]): string {
  const match = closest(word, choices);
  if (match) return `Did you mean "${match}"?`;
  return choices.length > 0 ? `The choices are: ${choices.join(', ')}.` : 'There are none to choose from.';
}
