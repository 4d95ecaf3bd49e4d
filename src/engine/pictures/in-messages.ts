import type { ShownPicture } from '../../protocol/index.ts';
import type { RunState, TurnMessage } from '../state.ts';

// Pictures as a run's messages hold them: by name, with no bytes.

export const picturesOf = ({ pictures = [], results = [] }: TurnMessage): ShownPicture[] => [
  ...pictures,
  ...results.flatMap((result) => result?.pictures ?? []),
];

/** Those of the newest step and after it, which the model has yet to be sent. */
export function unsentPictures({ messages }: RunState): ShownPicture[] {
  const step = messages.findLastIndex(({ role }) => role === 'assistant');
  return messages.slice(Math.max(0, step)).flatMap(picturesOf);
}

/** The line that goes before a picture, or with `absence`, in its place. */
export function labelOf({ caption, shown: { size, trueSize } }: ShownPicture, absence?: string): string {
  const isScaled = size.width !== trueSize.width || size.height !== trueSize.height;
  const rest = absence ? `. ${absence}` : isScaled ? `, shown at ${size.width}×${size.height}` : '';
  return `[Picture: ${caption}, ${trueSize.width}×${trueSize.height} pixels${rest}]`;
}

const linesFor = (pictures: readonly ShownPicture[] = []) =>
  pictures.map((picture) => `\n${labelOf(picture, 'No longer shown, to make room.')}`).join('');

/** The message with a line in place of each picture. */
export function withoutPictures(message: TurnMessage): TurnMessage {
  if (picturesOf(message).length === 0) return message;
  const { pictures, results, parts } = message;
  return {
    ...message,
    pictures: undefined,
    parts: pictures ? [...parts, { type: 'text', text: linesFor(pictures) }] : parts,
    results: results?.map(
      (result) => result && { ...result, pictures: undefined, text: result.text + linesFor(result.pictures) },
    ),
  };
}
