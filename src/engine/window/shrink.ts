import { clip, oneLine } from '../../lib/clip.ts';
import { formatCount } from '../../lib/format.ts';
import { parseJson } from '../../lib/json.ts';
import { once } from '../../lib/once.ts';
import type { Part } from '../../protocol/index.ts';
import { withoutPictures } from '../pictures/in-messages.ts';
import type { TurnMessage } from '../state.ts';

// Makes a step smaller without a model, by clipping its results, arguments and reasoning.

export const MIN_CLIP_LENGTH = 200;
const MAX_KEPT_RESULT_LENGTH = 160;
const PREVIEW_LENGTH = 80;
const MAX_KEPT_ARGUMENTS_LENGTH = 300;

/** Arguments with their long texts clipped, and still JSON. */
function clipArguments(args: string, length: number): string {
  if (args.length <= length) return args;
  const clipped = JSON.stringify(parseJson(args) ?? {}, (_key, value) =>
    typeof value === 'string' ? clip(value, length) : value,
  );
  return clipped.length <= 4 * length ? clipped : JSON.stringify({ clipped: clip(args, length) });
}

function reduce(
  step: TurnMessage,
  part: (part: Part) => Part | undefined,
  result: (text: string) => string,
): TurnMessage {
  const parts = step.parts.map(part);
  const results = step.results?.map((given) =>
    !given || given.byUser ? given : { ...given, text: result(given.text) },
  );
  // What a model signed may go back to it only unchanged, so a changed step goes as another model's would.
  const model = parts.every((reduced, index) => reduced === step.parts[index]) ? step.model : undefined;
  return { role: 'assistant', model, parts: parts.filter((kept) => kept !== undefined), results };
}

function clipPart(part: Part, length: number): Part | undefined {
  if (part.type === 'call')
    return part.args.length <= length ? part : { ...part, args: clipArguments(part.args, length) };
  if (!('text' in part) || part.text.length <= length) return part;
  return part.type === 'text' ? { ...part, text: clip(part.text, length) } : undefined;
}

const resultLine = (text: string) =>
  text.length <= MAX_KEPT_RESULT_LENGTH
    ? text
    : `[Compacted from ${formatCount(text.length)} characters] ${oneLine(text, PREVIEW_LENGTH)}`;

/** An old step: each result and picture is a line, and long arguments and reasoning are gone. What was said stays. */
export const shrink = once((message: TurnMessage): TurnMessage => {
  if (message.role === 'user') return message;
  const part = (given: Part) => (given.type === 'text' ? given : clipPart(given, MAX_KEPT_ARGUMENTS_LENGTH));
  return withoutPictures(reduce(message, part, resultLine));
});

/** A step that is too large by itself, with both ends of each of its texts. Its pictures go last. */
export function clipStep(message: TurnMessage, length: number): TurnMessage {
  if (message.role === 'user') return message;
  const clipped = reduce(
    message,
    // A provider may need the newest step's reasoning back, to go on from it.
    (part) => (part.type === 'reasoning' && part.text.length <= 4 * length ? part : clipPart(part, length)),
    (text) => clip(text, length),
  );
  return length > MIN_CLIP_LENGTH ? clipped : withoutPictures(clipped);
}
