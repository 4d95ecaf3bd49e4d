/** `JSON.parse` takes any depth, but `JSON.stringify` and the validators overflow the stack. */
export const MAX_JSON_DEPTH = 200;

export function isDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return (
    levels === 0 || (Array.isArray(value) ? value : Object.values(value)).some((inner) => isDeeper(inner, levels - 1))
  );
}

/** The value that a text holds, or undefined if it is not JSON or is nested too deep. */
export function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return text.length > 2 * MAX_JSON_DEPTH && isDeeper(value, MAX_JSON_DEPTH) ? undefined : value;
  } catch {
    return undefined;
  }
}

export interface Span {
  readonly start: number;
  readonly text: string;
  /** False if the text ran out first. Such a span must never be repaired: it could come to mean something else. */
  readonly closed: boolean;
}

function endOfBrackets(text: string, start: number): number | undefined {
  let depth = 0;
  let quote: string | undefined;
  let previous = '';
  for (let i = start; i < text.length; i++) {
    const character = text.charAt(i);
    if (quote) {
      if (character === '\\') i++;
      else if (character === quote) quote = undefined;
    } else if (character === '"' || (character === "'" && '{[,:'.includes(previous))) quote = character;
    else if (character === '{' || character === '[') depth++;
    else if ((character === '}' || character === ']') && --depth === 0) return i + 1;
    if (character.trim()) previous = character;
  }
  return undefined;
}

/** The outermost `{…}` and `[…]` spans of a text. Strings may have either kind of quote. */
export function bracketedSpans(text: string): Span[] {
  const spans: Span[] = [];
  const opening = /[{[]/g;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const end = endOfBrackets(text, match.index);
    spans.push({ start: match.index, text: text.slice(match.index, end), closed: end !== undefined });
    opening.lastIndex = end ?? text.length;
  }
  return spans;
}

/** Reads a closed span of near-JSON, such as one with Python's quotes or a trailing comma. */
export async function parseLoosely(span: Span): Promise<unknown> {
  if (!span.closed) return undefined;
  const exact = parseJson(span.text);
  if (exact !== undefined) return exact;
  const { jsonrepair } = await import('jsonrepair');
  try {
    return parseJson(jsonrepair(span.text));
  } catch {
    return undefined;
  }
}
