import { isTable } from '../kernel/index.ts';

type Detail = Record<string, unknown>;

/** The fields whose text comes in pieces. */
const STREAMED = ['text', 'summary'];

/** Adds a chunk's `reasoning_details`, in which OpenRouter passes on a model's signed reasoning, to those before it. */
export function gatherDetails(details: Detail[], chunk: unknown): void {
  const [choice] = isTable(chunk) && Array.isArray(chunk.choices) ? chunk.choices : [];
  const pieces: unknown = choice?.delta?.reasoning_details;
  for (const piece of Array.isArray(pieces) ? pieces.filter(isTable) : []) {
    const last = details.at(-1);
    const goesOn = last && !last.signature && !piece.data && last.type === piece.type && last.index === piece.index;
    if (!goesOn) details.push({ ...piece });
    else {
      for (const [key, value] of Object.entries(piece))
        last[key] = STREAMED.includes(key) ? `${last[key] ?? ''}${value ?? ''}` : value || (last[key] ?? value);
    }
  }
}
