const MAX_DEPTH = 100;
/** As much as the largest message that a front end or a provider may send. */
const MAX_CHARACTERS = 32_000_000;

/** What makes any command's arguments too large, whatever its schema allows. Deep ones would overflow the stack. */
export function excessOf(input: unknown): string | undefined {
  let characters = 0;
  function walk(value: unknown, depth: number): string | undefined {
    characters += typeof value === 'string' ? value.length : 1;
    if (characters > MAX_CHARACTERS) return 'They are over the limit of 32,000,000 characters. Send less at a time.';
    if (typeof value !== 'object' || value === null) return undefined;
    // A pack's own command may be handed a live object, which is not data.
    if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) return undefined;
    if (depth > MAX_DEPTH) return `They are nested more than ${MAX_DEPTH} deep. Flatten them.`;
    for (const inner of Object.values(value)) {
      const excess = walk(inner, depth + 1);
      if (excess) return excess;
    }
    return undefined;
  }
  return walk(input, 1);
}
