import { spawnSync } from 'node:child_process';
import { extractImages } from 'unpdf';
import type { PDFDocumentProxy, PDFPageProxy } from 'unpdf/pdfjs';
import { fault } from '../parts/fault.ts';
import type { Reply } from '../worker/protocol.ts';
import type { Paragraph } from './paragraphs.ts';

type Picture = Awaited<ReturnType<typeof extractImages>>[number];

const { HEDDLE_TESSERACT: tesseract = '', HEDDLE_OCR_LANGUAGES: languages = 'eng', TESSDATA_PREFIX } = process.env;

export const canReadScans = tesseract !== '';

/** A page's pictures from the top down, if they cover enough of it to be a scan. */
export async function scanOf(pdf: PDFDocumentProxy, page: PDFPageProxy): Promise<Picture[]> {
  const pictures = await extractImages(pdf, page.pageNumber);
  const { width, height } = page.getViewport({ scale: 1 });
  const covered = pictures.reduce((sum, { bounds }) => sum + bounds.width * bounds.height, 0);
  const top = ({ bounds }: Picture) => bounds.y + bounds.height;
  return covered > (width * height) / 4 ? pictures.sort((a, b) => top(b) - top(a)) : [];
}

/** Strips of one width as a single PGM image, on white. */
function toGreyImage(strips: readonly Picture[]): Buffer {
  const height = strips.reduce((sum, strip) => sum + strip.height, 0);
  const pixels = strips.map(({ data }) =>
    new Uint8Array(data.length / 4).map((_, pixel) => {
      const at = pixel * 4;
      const grey = ((data[at] ?? 0) * 77 + (data[at + 1] ?? 0) * 151 + (data[at + 2] ?? 0) * 28) >> 8;
      return 255 - ((255 - grey) * (data[at + 3] ?? 255)) / 255;
    }),
  );
  return Buffer.concat([Buffer.from(`P5\n${strips[0]?.width} ${height}\n255\n`), ...pixels]);
}

function runTesseract(image: Buffer): string {
  // Mode 1 finds columns and turns the page upright. Its threads only slow it down beside other workers.
  const { status, stdout, stderr, error } = spawnSync(tesseract, ['stdin', 'stdout', '-l', languages, '--psm', '1'], {
    input: image,
    encoding: 'utf8',
    env: { OMP_THREAD_LIMIT: '1', TESSDATA_PREFIX },
  });
  if (status === 0) return stdout;
  const reason = stderr?.trim().split('\n').at(-1) || error?.message;
  const advice = `Check that it has the data for "${languages}", the ocr_languages in [readers].`;
  throw fault('scanned', `It is a scan, and Tesseract failed on it (${reason}). ${advice}`);
}

export function recognise(pictures: readonly Picture[]): Paragraph[] {
  // Some scanners store a page as many strips, which cut through its lines.
  const text = [...Map.groupBy(pictures, ({ width }) => width)]
    .filter(([width]) => width >= 100)
    .map(([, strips]) => runTesseract(toGreyImage(strips)))
    .join('\n\n');
  process.send?.('progress' satisfies Reply);
  return text.split(/\n\s*\n/).flatMap((part) => (part.trim() ? [{ lines: part.trim().split('\n') }] : []));
}
