/**
 * A term is stored as a hash of 53 bits, so that no word is left behind when postings move between pages. Among a
 * million terms, the odds that any two share one are about 1 in 20,000. It is part of both stores' formats.
 */
export function keyOf(term: string): number {
  let low = 0x811c9dc5;
  let high = term.length;
  for (let i = 0; i < term.length; i++) {
    const code = term.charCodeAt(i);
    low = mix(low ^ code);
    high = mix((high + Math.imul(code, 0x9e3779b1)) | 0);
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}

/** The finaliser of MurmurHash3. */
function mix(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** In order, with repeats. */
export function keysOf(terms: readonly string[]): Float64Array {
  return new Float64Array(terms.map(keyOf)).sort();
}
