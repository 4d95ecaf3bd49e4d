import { storePicture } from '../../kernel/current-run.ts';
import type { Context } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import type { ShownPicture } from '../../protocol/index.ts';
import type { Prepared } from './prepare.ts';

/** Stores a picture that is for the model, and gives what an event holds of it. */
export function storeShown(picture: Prepared, caption: string, runId: string, ctx: Context): ShownPicture {
  const { size, trueSize, bytes } = picture;
  const name = storePicture(picture, runId, ctx);
  // A turn that shows it again may have a model that can describe it.
  const id = process
    .getBuiltinModule('node:crypto')
    .hash('sha256', runId + name)
    .slice(0, 12);
  return { name, caption: oneLine(caption, 300), shown: { id, size, trueSize, bytes: bytes.length } };
}
