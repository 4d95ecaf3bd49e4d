import { spawnSync } from 'node:child_process';
import { extractImages } from 'unpdf';
import type { PDFDocumentProxy, PDFPageProxy } from 'unpdf/pdfjs';
import { sum } from '../../../../lib/statistics.ts';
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
  const covered = sum(pictures, ({ bounds }) => bounds.width * bounds.height);
  const top = ({ bounds }: Picture) => bounds.y + bounds.height;
  return covered > (width * height) / 4 ? pictures.sort((a, b) => top(b) - top(a)) : [];
}

/** Strips of one width as a single grey image, on white. Only a scan loads sharp. */
async function toImage(strips: readonly Picture[], width: number): Promise<Buffer> {
  const { default: sharp } = await import('sharp');
  const raw = { width, height: sum(strips, ({ height }) => height), channels: 4 } as const;
  return sharp(Buffer.concat(strips.map(({ data }) => new Uint8Array(data.buffer, data.byteOffset, data.length))), {
    raw,
    limitInputPixels: false,
  })
    .flatten({ background: 'white' })
    .resize({ width: width < MIN_WIDTH ? width * 2 : width, kernel: 'linear' })
    .toColourspace('b-w')
    .png({ compressionLevel: 0 })
    .toBuffer();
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

export async function recognise(pictures: readonly Picture[]): Promise<Paragraph[]> {
  let text = '';
  // Some scanners store a page as many strips, which cut through its lines.
  for (const [width, strips] of Map.groupBy(pictures, ({ width }) => width))
    if (width >= 100) text += `${runTesseract(await toImage(strips, width))}\n\n`;
  process.send?.('progress' satisfies Reply);
  return text.split(/\n\s*\n/).flatMap((part) => (part.trim() ? [{ lines: part.trim().split('\n') }] : []));
}
