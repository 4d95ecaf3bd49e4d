import { type CallEvent, type Context, CurrentRun } from '../../kernel/index.ts';
import type { Picture, PictureSize } from '../../protocol/index.ts';
import { ThisRun } from '../run.ts';
import { storeShown } from './store.ts';

/**
 * Shows the model a picture with the call's result, and keeps it for the report. A model that is not to see it gets the
 * `vision` role's description. `bytes` are a PNG, JPEG, GIF or WebP file's, and anything else throws with the cause. Give
 * `trueSize` if they were scaled already. It gives the true size, and outside a run does no more.
 */
export async function showPicture(
  { bytes, trueSize }: { readonly bytes: Uint8Array; readonly trueSize?: PictureSize },
  caption: string,
  ctx: Context,
): Promise<PictureSize> {
  const prepared = await (await import('./prepare.ts')).preparePicture(bytes, caption);
  const picture = { ...prepared, trueSize: trueSize ?? prepared.trueSize };
  const run = ctx.bound(CurrentRun);
  if (run) ctx.emit<CallEvent>({ type: 'call.picture', picture: storeShown(picture, caption, run.runId, ctx) });
  return picture.trueSize;
}

/** Whether the model that made this call gets what `showPicture` shows, and not a description of it. */
export const seesPictures = async (ctx: Context): Promise<boolean> => (await ctx.bound(ThisRun)?.sight.sees()) ?? false;

/** A PNG, JPEG, GIF or WebP file as a picture that every provider takes, for a request of your own. Anything else throws with the cause. */
export async function fitPicture(given: Uint8Array, name: string): Promise<Picture> {
  const { mediaType, bytes } = await (await import('./prepare.ts')).preparePicture(given, name);
  return { mediaType, bytes };
}
