// Shows the model a document's pages and pictures.
import { resolve } from 'node:path';
import {
  type Context,
  CurrentRun,
  HeddleError,
  Models,
  remember,
  seesPictures,
  showPicture,
  Workspace,
} from 'heddle/pack';
import { describePlace, type FigurePlace, figuresIn, foundKey, shownKey } from '../../../lib/figures.ts';
import { expandHome, realPath } from '../../../lib/paths.ts';
import { digestOf } from '../../../lib/seen-files.ts';
import { locate, type WorkspaceFile } from '../tool.ts';
import { withDocument } from './document-text.ts';

const MAX_SHOWN_UNASKED = 4;
/** Some may turn out to be logos. */
const MAX_TRIED_UNASKED = 8;

/** A file of the workspace, or one that `search` gave this session from wherever the user had indexed it. */
async function locateFound(path: string, ctx: Context): Promise<WorkspaceFile> {
  try {
    return await locate(ctx, path, 'read');
  } catch (error) {
    if (!(error instanceof HeddleError && error.code === 'outside_workspace')) throw error;
    const real = realPath(resolve(ctx.place.workspace ?? '', expandHome(path)));
    const run = ctx.bound(CurrentRun);
    const shown = run?.recall(foundKey(real)) ?? (await run?.recallEarlier?.(foundKey(real)));
    if (!shown || (await ctx.require(Workspace)).isHidden(real)) throw error;
    return { real, shown };
  }
}

const pictureOf = async (file: WorkspaceFile, place: FigurePlace, ctx: Context): Promise<Buffer> =>
  Buffer.from(await withDocument(ctx, file, (readers, loaded) => readers.picture(loaded, place, ctx.signal)));

const captionOf = ({ shown }: WorkspaceFile, place: FigurePlace) => `${shown}, ${describePlace(place)}`;

/** Shows a PDF's page, or another document's picture, and says what was shown. */
export async function lookAt(path: string, number: number, ctx: Context): Promise<{ path: string; text: string }> {
  const file = await locateFound(path, ctx);
  const place = /\.pdf$/i.test(file.real) ? { page: number } : { picture: number };
  const bytes = await pictureOf(file, place, ctx);
  const { width, height } = await showPicture({ bytes }, captionOf(file, place), ctx);
  const isSeen =
    ctx.bound(CurrentRun) &&
    ((await seesPictures(ctx)) || (await (await ctx.require(Models)).prepare('agent')).hasVisionRole);
  if (isSeen) remember(ctx, shownKey(file.shown, place), digestOf(bytes));
  return { path: file.shown, text: `This is ${describePlace(place)}, as a picture of ${width}×${height} pixels.` };
}

/** Spares a model that can see the request for a short document's few figures. True if none is left to ask for. */
export async function showFigures(file: WorkspaceFile, text: string, ctx: Context): Promise<boolean> {
  const figures = figuresIn(text).filter(
    ({ place, start, end }) => 'page' in place || !/\b(logo|icon)\b/i.test(text.slice(start, end)),
  );
  const places = [...new Map(figures.map(({ place }) => [describePlace(place), place])).values()];
  if (places.length > MAX_TRIED_UNASKED || !(await seesPictures(ctx))) return false;
  const { isDecoration } = await import('../../../lib/pictures/figure.ts');
  const wanted: { place: FigurePlace; bytes: Buffer; digest: string }[] = [];
  let isComplete = true;
  // One that cannot be shown must not fail the read. Asking for it gives the cause.
  const failed = () => {
    ctx.signal.throwIfAborted();
    isComplete = false;
  };
  for (const place of places) {
    try {
      const bytes = await pictureOf(file, place, ctx);
      if (await isDecoration(bytes)) isComplete = false;
      else wanted.push({ place, bytes, digest: digestOf(bytes) });
    } catch {
      failed();
    }
  }
  const byPicture = Map.groupBy(wanted, ({ digest }) => digest);
  if (byPicture.size > MAX_SHOWN_UNASKED) return false;
  for (const [digest, [first, ...copies]] of byPicture) {
    if (!first) continue;
    // It may have left the window since, so the model is still told how to ask.
    if (ctx.bound(CurrentRun)?.recall(shownKey(file.shown, first.place)) === digest) isComplete = false;
    else
      await showPicture(first, captionOf(file, first.place), ctx).then(() => {
        for (const { place } of [first, ...copies]) remember(ctx, shownKey(file.shown, place), digest);
      }, failed);
  }
  return isComplete && places.length > 0;
}
