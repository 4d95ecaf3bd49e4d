import { type Context, HeddleError, keepPicture, Models, outputLimitOf, renderPrompt } from 'heddle/pack';
import { clip, oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { plural } from '../../../lib/format.ts';
import type { Box, Raster } from '../raster.ts';
import { areaOf, type Frame, fitOf, frameOf, intoFrame, outOfFrame } from './frame.ts';
import type { Sealed } from './image-file.ts';
import { centreOf, crop, toGrey } from './pixels.ts';
import { type Label, readAll, readPage } from './read.ts';

/** What a screen or an image was found to show. Every point is in its own pixels. */
export interface Sight {
  readonly subject: string;
  readonly width: number;
  readonly height: number;
  readonly answer?: string;
  /** Absent if Tesseract could not be used. */
  readonly text?: readonly { readonly text: string; readonly x: number; readonly y: number }[];
  /** What is missing from the above, and why. */
  readonly notes: readonly string[];
}

const MAX_CAPTURE_MIB = 8;
/** How long an answer waits for Tesseract, which can take a minute over foliage or gravel. */
const PATIENCE_MS = 20_000;
/** For the heading, the notes and the marks around untrusted text. */
const RESERVED = 600;
/** For a phrase's point and line end. */
const POINT_LENGTH = 15;

async function ask(frame: Frame, question: string, ctx: Context): Promise<string> {
  const system = await renderPrompt(ctx, 'sight.look', { width: String(frame.width), height: String(frame.height) });
  const models = await ctx.require(Models);
  const answer = await models.look({ system, question: intoFrame(question, frame), picture: frame.picture });
  if (!answer) throw new HeddleError('no_decision', 'The vision model gave an empty reply.');
  return outOfFrame(answer, frame);
}

function prepare(image: Raster | Sealed, region: Box | undefined, ctx: Context): [Frame, Promise<Label[]>] {
  const area = areaOf(image, region);
  if ('data' in image) {
    const part = crop(image, area);
    return [frameOf(part, area, region !== undefined), readAll(toGrey(part), ctx)];
  }
  if (region)
    throw new HeddleError(
      'unsupported',
      'A GIF or WebP is seen only whole. Leave out the region, or convert it to PNG.',
    );
  const { width, height, ...picture } = image;
  return [{ width, height, area, picture }, readPage(picture.bytes, ctx)];
}

/** Asks the vision model and Tesseract at once. Either is enough. */
export async function describe(
  image: Raster | Sealed,
  { subject, question, region }: { subject: string; question: string; region?: Box },
  ctx: Context,
): Promise<Sight> {
  const hurry = new AbortController();
  const [frame, reading] = prepare(image, region, ctx.with({ signal: hurry.signal }));
  const { area } = frame;
  const shown = region ? `${subject}, ${area.width}×${area.height} from (${area.x}, ${area.y})` : subject;
  const keep = async () => keepPicture(frame.picture, `${shown}: ${oneLine(question, 200)}`, ctx);
  let timer: NodeJS.Timeout | undefined;
  const asking = ask(frame, question, ctx).then((answer) => {
    const late = new HeddleError('ocr_failed', 'Tesseract was slow, so no text is listed. Give a smaller region.');
    timer = setTimeout(() => hurry.abort(late), PATIENCE_MS);
    return answer;
  });
  const [said, read] = await Promise.allSettled([asking, reading, keep()]);
  clearTimeout(timer);
  ctx.signal.throwIfAborted();

  const notes = [
    said.status === 'rejected' && `No vision model answered the question. ${oneLine(messageOf(said.reason), 500)}`,
    read.status === 'rejected' && messageOf(read.reason),
    said.status === 'fulfilled' &&
      fitOf(frame) < 0.999 &&
      'The provider may have shrunk the image, so points in the answer may be off.',
  ].filter((note) => note !== false);
  if (said.status === 'rejected' && read.status === 'rejected') throw new HeddleError('cannot_see', notes.join('\n'));

  let room = outputLimitOf(ctx) - RESERVED - shown.length - notes.join().length;
  const labels = read.status === 'fulfilled' ? read.value : undefined;
  const answer =
    said.status === 'fulfilled' ? clip(said.value, Math.max(100, labels?.length ? room >> 1 : room)) : undefined;
  room -= answer?.length ?? 0;
  const text = labels
    ?.filter((label) => {
      room -= label.text.length + POINT_LENGTH;
      return room >= 0;
    })
    .map(({ text, box }) => ({ text, ...centreOf({ ...box, x: area.x + box.x, y: area.y + box.y }) }));
  const left = (labels?.length ?? 0) - (text?.length ?? 0);
  if (left > 0)
    notes.push(`${plural(left, 'more phrase')} did not fit. Give a region from y = ${text?.at(-1)?.y ?? area.y} down.`);
  return { subject: shown, width: image.width, height: image.height, answer, text, notes };
}

export function describeScreen(
  screen: Raster,
  asked: { question: string; region?: Box },
  ctx: Context,
): Promise<Sight> {
  const { width, height } = areaOf(screen, asked.region);
  const mebibytes = (width * height * 4) / 2 ** 20;
  if (mebibytes <= MAX_CAPTURE_MIB) return describe(screen, { ...asked, subject: 'The screen' }, ctx);
  const problem = `A capture of ${width}×${height} is ${mebibytes.toFixed(1)} MiB, over the limit of ${MAX_CAPTURE_MIB} MiB`;
  throw new HeddleError('too_large', `${problem}. Give a region of at most 1920×1080.`);
}
