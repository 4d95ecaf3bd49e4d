// The window in which a page is to look like a picture.
import { HeddleError } from 'heddle/pack';

export interface Size {
  readonly width: number;
  readonly height: number;
}

export interface Framing {
  readonly viewport: Size;
  /** The picture's size in CSS pixels. It is taller than the viewport if it shows a whole page. */
  readonly area: Size;
  /** Its pixels for one of CSS. */
  readonly density: number;
}

const PHONE_WIDTHS = [320, 360, 375, 390, 393, 402, 412, 414, 428, 430, 440];
const DENSITIES = [1, 2, 3, 4];
const MIN_SIDE = 200;
const MAX_WIDTH = 3840;
const MAX_HEIGHT = 12_000;

export const formatSize = ({ width, height }: Size): string => `${width}×${height}`;

export function parseViewport(text: string): Size {
  const [width = 0, height = 0] = text.split(/\s*[x×]\s*/i).map(Number);
  if ([width, height].every((side) => Number.isInteger(side) && side >= MIN_SIDE && side <= MAX_WIDTH))
    return { width, height };
  throw new Error(`"viewport" must read like "390x844", with sides of ${MIN_SIDE} to ${MAX_WIDTH}.`);
}

const namedDensity = (name: string) => Number(/@([1-4])x\b/i.exec(name)?.[1]) || undefined;

function likelyDensity({ width, height }: Size): number {
  const ofPhone = height > width * 1.5 && [2, 3].find((density) => PHONE_WIDTHS.includes(width / density));
  return ofPhone || (width >= 2400 ? 2 : 1);
}

/** A picture that is taller than any such screen shows a whole page. */
function screenHeight({ width, height }: Size): number {
  const [tallest, usual] = width < 600 ? [960, 844] : width < 1100 ? [1400, 1024] : [width * 0.8, 900];
  return height > tallest ? usual : Math.max(MIN_SIDE, height);
}

/** A viewport of any other width would stretch a page of the wrong size until it fits. */
export function framingOf(name: string, size: Size, given?: Size): Framing {
  const usual = namedDensity(name) ?? likelyDensity(size);
  const widthAt = (density: number) => Math.round(size.width / density);
  const isScreen = (density: number) => widthAt(density) >= (size.width > size.height ? 800 : 320);
  const possible = DENSITIES.filter((density) => density === 1 || density === usual || isScreen(density));
  const density = given ? possible.find((each) => widthAt(each) === given.width) : usual;
  const what = `${name} is ${formatSize(size)}`;
  if (!density) {
    const widths = possible.map(widthAt).join(' or ');
    throw new HeddleError('invalid_input', `${what}, so the viewport must be ${widths} wide. Leave "viewport" out.`);
  }
  const area = { width: widthAt(density), height: Math.round(size.height / density) };
  if (area.width < MIN_SIDE || area.width > MAX_WIDTH || area.height > MAX_HEIGHT) {
    const limits = `${MIN_SIDE} to ${MAX_WIDTH} pixels wide, and up to ${MAX_HEIGHT} high`;
    throw new HeddleError('invalid_input', `${what}. A page is compared with a picture that is ${limits}.`);
  }
  return { viewport: given ?? { width: area.width, height: screenHeight(area) }, area, density };
}
