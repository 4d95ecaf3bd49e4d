import { spawnSync } from 'node:child_process';
import { extractImages } from 'unpdf';
import type { PDFDocumentProxy, PDFPageProxy } from 'unpdf/pdfjs';
import { fault, type Reply } from '../worker/protocol.ts';
import type { Paragraph } from './paragraphs.ts';

type Picture = Awaited<ReturnType<typeof extractImages>>[number];

const { HEDDLE_TESSERACT: tesseract = '', HEDDLE_OCR_LANGUAGES: languages = 'eng', TESSDATA_PREFIX } = process.env;

// About 160 dots to the inch, below which Tesseract confuses thin letters.
const MIN_WIDTH = 1400;

export const canReadScans = tesseract !== '';

/** A page's pictures from the top down, if they cover enough of it to be a scan. */
export async function scanOf(pdf: PDFDocumentProxy, page: PDFPageProxy): Promise<Picture[]> {
  const pictures = await extractImages(pdf, page.pageNumber);
  const { width, height } = page.getViewport({ scale: 1 });
  const covered = pictures.reduce((sum, { bounds }) => sum + bounds.width * bounds.height, 0);
  const top = ({ bounds }: Picture) => bounds.y + bounds.height;
  return covered > (width * height) / 4 ? pictures.sort((a, b) => top(b) - top(a)) : [];
}

/** Twice as wide and high, with each new pixel the mean of its neighbours. */
function doubled(image: Uint8Array, width: number): Uint8Array {
  return new Uint8Array(image.length * 4).map((_, index) => {
    const [x, y] = [index % (width * 2), Math.floor(index / (width * 2))];
    const at = (y >> 1) * width + (x >> 1);
    const [across, down] = [x & 1, (y & 1) * width];
    const sum = (image[at] ?? 255) + (image[at + across] ?? 255);
    return (sum + (image[at + down] ?? 255) + (image[at + down + across] ?? 255)) >> 2;
  });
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
  const width = strips[0]?.width ?? 0;
  const scale = width < MIN_WIDTH ? 2 : 1;
  const image = Buffer.concat(pixels);
  const header = Buffer.from(`P5\n${width * scale} ${height * scale}\n255\n`);
  return Buffer.concat([header, scale === 2 ? doubled(image, width) : image]);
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
