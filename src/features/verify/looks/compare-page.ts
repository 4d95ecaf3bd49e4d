// Holds a page to a picture. This loads sharp, so import it lazily.
import type { BrowserPage, PageLimits, Picture } from 'heddle/pack';
import { decodePicture } from '../../../lib/pictures/decode.ts';
import { drawDifference, imageOf, measure, type Pixels, sample, shareKept } from './difference.ts';
import { explain } from './explain.ts';
import type { Reference } from './references.ts';
import { type Framing, formatSize, framingOf, type Size } from './viewport.ts';

const LIMITS = { maxPixels: 100e6 };
/** For each percent that may differ, the square pixels of one patch. A missing button is a small share of a full page. */
const PATCH_AREA = 200;
/** A page that keeps less of its edges than this with its images hidden is itself an image. */
const MIN_SHARE_KEPT = 0.1;
/** What every provider takes. */
const MAX_SENT = { side: 2000, bytes: 1.2e6 };

/** A picture at the size that the page must have. */
export interface Target extends Framing {
  readonly reference: Reference;
  readonly pixels: Pixels;
  /** The width at which it was kept, which a screenshot must not be sharper than. */
  readonly keptWidth: number;
}

async function resized(pixels: Pixels, { width, height }: Size): Promise<Pixels> {
  if (pixels.width === width && pixels.height === height) return pixels;
  return { width, height, data: await imageOf(pixels).resize(width, height, { fit: 'fill' }).raw().toBuffer() };
}

export async function targetOf(reference: Reference, viewport: Size | undefined): Promise<Target> {
  const { pixels } = await decodePicture(Buffer.from(reference.bytes), reference.name, LIMITS);
  const framing = framingOf(reference.name, reference.trueSize ?? pixels, viewport);
  return { ...framing, reference, pixels: await resized(pixels, framing.area), keptWidth: pixels.width };
}

/** The part of a screenshot that the picture covers. Where the page is shorter, its last row goes on. */
async function coveredPart({ bytes }: Picture, { area, keptWidth }: Target): Promise<Pixels> {
  const { pixels } = await decodePicture(Buffer.from(bytes), 'The screenshot', LIMITS);
  const [width, height] = [Math.min(area.width, pixels.width), Math.min(area.height, pixels.height)];
  const data = await imageOf(pixels)
    .extract({ left: 0, top: 0, width, height })
    .extend({ right: area.width - width, bottom: area.height - height, extendWith: 'copy' })
    .raw()
    .toBuffer();
  if (keptWidth >= area.width) return { ...area, data };
  const kept = { width: keptWidth, height: Math.round((area.height * keptWidth) / area.width) };
  return resized(await resized({ ...area, data }, kept), area);
}

const png = (bytes: Uint8Array): Picture => ({ mediaType: 'image/png', bytes });

/** `allowed` is the percentage of the content that may differ. */
export async function comparePage(page: BrowserPage, target: Target, allowed: number, limits: PageLimits) {
  const { area, viewport, reference } = target;
  const fullPage = area.height > viewport.height;
  const screenshot = await page.screenshot(limits, { fullPage });
  const pixels = await coveredPart(screenshot, target);
  const wanted = { pixels: target.pixels, sampled: await sample(target.pixels) };
  const seen = { pixels, sampled: await sample(pixels) };
  const difference = measure(wanted.sampled, seen.sampled);
  const { percent, patches } = difference;
  const isAlike = percent <= allowed && (patches[0]?.area ?? 0) <= allowed * PATCH_AREA;

  const bare = isAlike && (await page.screenshot(limits, { fullPage, withoutImages: true }));
  const isImage = bare && shareKept(seen.sampled, await sample(await coveredPart(bare, target))) < MIN_SHARE_KEPT;
  const doubt = isImage
    ? 'nearly all of the page is drawn by images'
    : reference.isOwnWork
      ? `this session made or changed ${reference.name}`
      : undefined;
  const { pageSize } = screenshot;
  const isOtherSize = pageSize.width > viewport.width || (fullPage && Math.abs(pageSize.height - area.height) > 4);
  return {
    percent,
    matches: isAlike,
    doubt,
    isImage,
    where: [
      ...(isAlike ? [] : explain(wanted, seen, difference)),
      ...(isOtherSize ? [`The whole page is ${formatSize(pageSize)}, and the picture ${formatSize(area)}.`] : []),
    ],
    screenshot,
    reference: png(await imageOf(target.pixels).removeAlpha().png().toBuffer()),
    difference: png(await drawDifference(target.pixels, pixels, difference)),
  };
}

/** A picture as any model can be sent it. */
export async function sendable(bytes: Uint8Array, name: string): Promise<Picture> {
  const { pixels } = await decodePicture(Buffer.from(bytes), name, { ...LIMITS, maxSide: MAX_SENT.side });
  const sharpest = await imageOf(pixels).removeAlpha().png().toBuffer();
  if (sharpest.length <= MAX_SENT.bytes) return png(sharpest);
  return { mediaType: 'image/jpeg', bytes: await imageOf(pixels).jpeg({ quality: 70 }).toBuffer() };
}
