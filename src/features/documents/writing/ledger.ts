import { oneLine } from '../../../lib/clip.ts';

const MAX_A_SECTION = 8;
const LONGEST_FACT = 240;

/**
 * The facts of the sections so far, as a list of at most `room` characters. Each section's first fact is taken
 * before any section's second, so that neither the start of a long document nor its latest part is forgotten.
 */
export function ledgerOf(sections: readonly { readonly facts: readonly string[] }[], room: number): string {
  const lines = sections.map(({ facts }) =>
    facts.filter((fact) => fact.trim()).map((fact) => `- ${oneLine(fact, LONGEST_FACT)}`),
  );
  const kept = new Set<string>();
  let used = 0;
  for (let rank = 0; rank < MAX_A_SECTION; rank++) {
    for (const line of lines.flatMap((facts) => facts[rank] ?? [])) {
      if (kept.has(line) || used + line.length >= room) continue;
      kept.add(line);
      used += line.length + 1;
    }
  }
  return [...new Set(lines.flat())].filter((line) => kept.has(line)).join('\n');
}
