import type { Sharp } from 'sharp';
import { bytesAt, pdfium } from './pdfium.ts';

/** Four bytes to a pixel. */
interface Raster {
  readonly data: Buffer;
  readonly width: number;
  readonly height: number;
}

const WITH_ANNOTATIONS = 0x01;
const RED_FIRST = 0x10;
const WHITE = 0xffffffff;

/**
 * A page as a viewer shows it, turned and cropped, with `pixels` along its longer side. Without `form`, its fields and
 * comments are left out.
 */
export function draw(page: number, pixels: number, form?: number): Raster {
  const sides = [pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page)];
  const [width = 1, height = 1] = sides.map((side) => Math.round((side * pixels) / Math.max(...sides)) || 1);
  const bitmap = pdfium.FPDFBitmap_Create(width, height, 0);
  if (!bitmap) throw new Error('there is no memory to draw the page');
  try {
    const flags = RED_FIRST | (form === undefined ? 0 : WITH_ANNOTATIONS);
    pdfium.FPDFBitmap_FillRect(bitmap, 0, 0, width, height, WHITE);
    pdfium.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, flags);
    if (form) pdfium.FPDF_FFLDraw(form, bitmap, page, 0, 0, width, height, 0, flags);
    const data = Buffer.from(bytesAt(pdfium.FPDFBitmap_GetBuffer(bitmap), width * height * 4));
    return { data, width, height };
  } finally {
    pdfium.FPDFBitmap_Destroy(bitmap);
  }
}

/** Only this loads sharp. */
export async function toImage({ data, width, height }: Raster): Promise<Sharp> {
  const { default: sharp } = await import('sharp');
  return sharp(data, { raw: { width, height, channels: 4 } }).removeAlpha();
}

/** Draws a page without some of its objects. */
export function drawWithout(objects: readonly number[], page: number, pixels: number): Raster {
  for (const object of objects) pdfium.FPDFPageObj_SetIsActive(object, false);
  const raster = draw(page, pixels);
  for (const object of objects) pdfium.FPDFPageObj_SetIsActive(object, true);
  return raster;
}
