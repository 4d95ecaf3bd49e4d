// Shows an image to the agent, or puts it or a screen into words, with a vision model and OCR.
import {
  type Context,
  HeddleError,
  keepPicture,
  Models,
  outputLimitOf,
  type Picture,
  renderPrompt,
  showPicture,
} from 'heddle/pack';
import { clip, oneLine } from '../../lib/clip.ts';
import { messageOf } from '../../lib/errors.ts';
import { plural } from '../../lib/format.ts';
import { decodePicture } from '../../lib/pictures/decode.ts';
import { type Box, centreOf, crop, type Raster, type Size, scale, sharpOf, toGrey } from './image/raster.ts';
import { readAllText } from './ocr/read-text.ts';

/** What a screen or an image was found to show. Every point is in its own pixels. */
export interface Description extends Size {
  readonly subject: string;
  readonly answer?: string;
  /** Absent if Tesseract could not be used. */
  readonly text?: readonly { readonly text: string; readonly x: number; readonly y: number }[];
  /** What is missing from the above, and why. */
  readonly notes: readonly string[];
}

const MAX_CAPTURE_MIB = 8;
/** How long an answer waits for Tesseract, which can take a minute over foliage or gravel. */
const OCR_WAIT_MS = 20_000;
/** For the heading, the notes and the marks around untrusted text. */
const RESERVED = 600;
/** For a phrase's point and line end. */
const POINT_LENGTH = 15;
/** Past these a provider shrinks a picture unasked: Anthropic by its long side and area, OpenAI by its short side. */
const PROVIDER_LIMITS = { long: 1568, short: 768, pixels: 1_150_000 };
export const MAX_ZOOM = 4;
const MAX_PIXELS = 25e6;

export const openImage = async (bytes: Buffer, shown: string): Promise<Raster> =>
  (await decodePicture(bytes, shown, { maxPixels: MAX_PIXELS })).pixels;

const nameOfPart = (subject: string, { x, y, width, height }: Box) =>
  `${subject}, ${width}×${height} from (${x}, ${y})`;

/** The part of a region that is inside. */
export function areaOf({ width, height }: Size, region: Box = { x: 0, y: 0, width, height }): Box {
  const { x, y } = region;
  if (x < width && y < height)
    return { x, y, width: Math.min(region.width, width - x), height: Math.min(region.height, height - y) };
  const valid = `x is 0 to ${width - 1}, and y is 0 to ${height - 1}`;
  throw new HeddleError('invalid_input', `The region starts at (${x}, ${y}), which is outside: ${valid}.`);
}

/** The largest factor by which a size can be scaled for no provider to change it. */
export function fitOf({ width, height }: Size): number {
  const { long, short, pixels } = PROVIDER_LIMITS;
  return Math.min(
    long / Math.max(width, height),
    short / Math.min(width, height),
    Math.sqrt(pixels / (width * height)),
  );
}

/** A picture of a size that no provider changes. Only a part that was asked for is enlarged. */
export async function pictureOf(part: Raster, maxZoom: number): Promise<Picture & Size> {
  const scaled = await scale(part, Math.min(maxZoom, fitOf(part)));
  // Without alpha, even noise of the largest size is under every provider's limit on bytes.
  const bytes = await sharpOf(scaled).removeAlpha().png().toBuffer();
  return { mediaType: 'image/png', bytes, width: scaled.width, height: scaled.height };
}

const NUMBER = String.raw`(\d+(?:\.\d+)?)(?: ?px)?`;
/** A quotation is matched so that it is skipped: numbers copied from the picture are no points. Nor is `f(1, 2)`. */
const POINT = new RegExp(
  String.raw`"[^"\n]*"|“[^”\n]*”|(?<!\w)\(\s*(?:x ?[=:] ?)?${NUMBER}\s*,\s*(?:y ?[=:] ?)?${NUMBER}\s*\)`,
  'gi',
);

/** Rewrites each point within one box as the same place within another. */
function movePoints(text: string, from: Box, to: Box): string {
  return text.replace(POINT, (written, x?: string, y?: string) => {
    const [across, down] = [(Number(x) - from.x) / from.width, (Number(y) - from.y) / from.height];
    if (!(across >= 0 && across <= 1 && down >= 0 && down <= 1)) return written;
    const along = (share: number, length: number) => Math.min(length - 1, Math.round(share * length));
    return `(${to.x + along(across, to.width)}, ${to.y + along(down, to.height)})`;
  });
}

/** Asks about a picture of an area. The model's points are those of the picture, and the caller's those of the whole. */
async function ask({ width, height, ...picture }: Picture & Size, area: Box, question: string, ctx: Context) {
  const frame = { x: 0, y: 0, width, height };
  const system = await renderPrompt(ctx, 'sight.look', { width: String(width), height: String(height) });
  const answer = await (await ctx.require(Models)).look({
    system,
    question: movePoints(question, area, frame),
    picture,
  });
  if (!answer) throw new HeddleError('no_decision', 'The vision model gave an empty reply.');
  return movePoints(answer, frame, area);
}

/** Asks the vision model and Tesseract at once. Either is enough. */
export async function describeImage(
  image: Raster,
  { subject, question, region }: { subject: string; question: string; region?: Box },
  ctx: Context,
): Promise<Description> {
  const area = areaOf(image, region);
  const part = region ? await crop(image, area) : image;
  const [picture, grey] = await Promise.all([pictureOf(part, region ? MAX_ZOOM : 1), toGrey(part)]);
  const shown = region ? nameOfPart(subject, area) : subject;
  keepPicture(picture, `${shown}: ${oneLine(question, 200)}`, ctx);
  const hurry = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const asking = ask(picture, area, question, ctx).then((answer) => {
    const late = new HeddleError('ocr_failed', 'Tesseract was slow, so no text is listed. Give a smaller region.');
    timer = setTimeout(() => hurry.abort(late), OCR_WAIT_MS);
    return answer;
  });
  const [said, read] = await Promise.allSettled([asking, readAllText(grey, ctx.with({ signal: hurry.signal }))]);
  clearTimeout(timer);
  ctx.signal.throwIfAborted();

  const notes = [
    said.status === 'rejected' && `No vision model answered the question. ${oneLine(messageOf(said.reason), 500)}`,
    read.status === 'rejected' && messageOf(read.reason),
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

/** For an agent that sees it for itself, and so needs no words. */
export async function showImage(
  bytes: Buffer,
  { subject, region }: { subject: string; region?: Box },
  ctx: Context,
): Promise<Description> {
  if (!region) return { subject, ...(await showPicture({ bytes }, subject, ctx)), notes: [] };
  const image = await openImage(bytes, subject);
  const area = areaOf(image, region);
  const zoomed = await pictureOf(await crop(image, area), MAX_ZOOM);
  const trueSize = { width: area.width, height: area.height };
  await showPicture({ bytes: zoomed.bytes, trueSize }, `${subject} from (${area.x}, ${area.y})`, ctx);
  return { subject: nameOfPart(subject, area), width: image.width, height: image.height, notes: [] };
}

export function describeScreen(
  screen: Raster,
  asked: { question: string; region?: Box },
  ctx: Context,
): Promise<Description> {
  const { width, height } = areaOf(screen, asked.region);
  const mebibytes = (width * height * 4) / 2 ** 20;
  if (mebibytes <= MAX_CAPTURE_MIB) return describeImage(screen, { ...asked, subject: 'The screen' }, ctx);
  const problem = `A capture of ${width}×${height} is ${mebibytes.toFixed(1)} MiB, over the limit of ${MAX_CAPTURE_MIB} MiB`;
  throw new HeddleError('too_large', `${problem}. Give a region of at most 1920×1080.`);
}
