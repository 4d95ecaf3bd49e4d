import { type Context, loadPicture, storePicture, type WholeSession } from 'heddle/pack';
import * as z from 'zod';

/** It has no name, since a picture's name comes of its content. */
export const exportedPicture = z.object({
  run: z.string(),
  mediaType: z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']),
  base64: z.string(),
});

export type ExportedPicture = z.infer<typeof exportedPicture>;

/** The pictures that the model was shown, of those that are still stored. */
export function picturesOf({ runs }: WholeSession, ctx: Context): ExportedPicture[] {
  return runs.flatMap(({ id: run, entries }) => {
    const all = entries.flatMap(({ event }) => ('pictures' in event && event.pictures) || []);
    const names = new Set(all.filter((picture) => 'shown' in picture).map(({ name }) => name));
    return [...names].flatMap((name) => {
      const found = loadPicture(name, run, ctx);
      return found ? { run, mediaType: found.mediaType, base64: Buffer.from(found.bytes).toString('base64') } : [];
    });
  });
}

export function storePictures(pictures: readonly ExportedPicture[], ctx: Context): void {
  for (const { run, mediaType, base64 } of pictures)
    storePicture({ mediaType, bytes: Buffer.from(base64, 'base64') }, run, ctx);
}
