import { storePicture } from '../../kernel/current-run.ts';
import type { Context } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import type { ShownPicture } from '../../protocol/index.ts';
import type { Prepared } from './prepare.ts';

/** Stores a picture that is for the model, and gives what an event holds of it. */
export function storeShown(picture: Prepared, caption: string, run: string, ctx: Context): ShownPicture {
  const { size, trueSize, bytes } = picture;
  const name = storePicture(picture, run, ctx);
  return { name, caption: oneLine(caption, 300), shown: { run, size, trueSize, bytes: bytes.length } };
}
