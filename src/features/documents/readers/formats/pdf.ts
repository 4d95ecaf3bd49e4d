import type { Document, DocumentFile } from 'heddle/pack';
import type { FigurePlace } from '../../../../lib/figures.ts';
import type { Paragraph } from '../pdf/content.ts';
import { draw, toImage } from '../pdf/draw.ts';
import { readPage } from '../pdf/page.ts';
import { toBlocks } from '../pdf/paragraphs.ts';
import { isCrash, type Pdf, pdfium, textFrom, withPage, withPdf } from '../pdf/pdfium.ts';
import { fault } from '../worker/protocol.ts';

const MAX_PAGES_NAMED = 10;
const PICTURE_PIXELS = 2000;
const MAX_PNG_BYTES = 1_000_000;
const INSTALL = 'Install Tesseract ("apt install tesseract-ocr" or "brew install tesseract")';

function pagesAre(numbers: readonly number[], state: string): string[] {
  if (numbers.length < 2) return numbers.map((number) => `page ${number} is ${state}`);
  const named = numbers.slice(0, Math.min(MAX_PAGES_NAMED, numbers.length - 1));
  const left = numbers.length - named.length;
  return [`pages ${named.join(', ')} and ${left > 1 ? `${left} more` : numbers.at(-1)} are ${state}`];
}

async function readPages(pdf: Pdf): Promise<Document> {
  const pages: Paragraph[][] = [];
  const scanned: number[] = [];
  const damaged = new Map<number, unknown>();
  for (let number = 1; number <= pdf.pageCount; number++) {
    try {
      const { paragraphs, isUnread } = await withPage(pdf, number, (page) => readPage(page, number, pdf.form));
      pages.push(paragraphs);
      if (isUnread) scanned.push(number);
    } catch (error) {
      if (isCrash(error)) throw error;
      pages.push([]);
      damaged.set(number, error);
    }
  }

  const blocks = toBlocks(pages);
  if (blocks.length === 0 && damaged.size > 0) throw [...damaged.values()][0];
  if (blocks.length === 0 && scanned.length > 0) {
    throw fault('scanned', `It is a scan, with no text in it. ${INSTALL} to read it.`);
  }
  const gaps = [
    ...pagesAre(scanned, 'scanned, and Tesseract is not installed'),
    ...pagesAre([...damaged.keys()], 'unreadable'),
  ].join('; ');
  const title = textFrom((...to) => pdfium.FPDF_GetMetaText(pdf.handle, 'Title', ...to)).trim();
  return { ...(title && { title }), blocks, ...(gaps && { gaps }) };
}

export default function readPdf(file: DocumentFile): Promise<Document> {
  return withPdf(file, readPages);
}

export const picture = (file: DocumentFile, place: FigurePlace): Promise<Uint8Array> =>
  withPdf(file, async (pdf) => {
    const number = 'page' in place ? place.page : 0;
    if (!Number.isInteger(number) || number < 1 || number > pdf.pageCount) {
      const pages = pdf.pageCount === 1 ? '1 page' : `${pdf.pageCount} pages`;
      throw fault('unsupported', `It has ${pages}. Ask for a page from 1 to ${pdf.pageCount}.`);
    }
    const image = await withPage(pdf, number, (page) => toImage(draw(page, PICTURE_PIXELS, pdf.form)));
    const png = await image.clone().png().toBuffer();
    // A scan or a photograph is many times smaller as a JPEG.
    return png.length > MAX_PNG_BYTES ? image.jpeg({ quality: 85 }).toBuffer() : png;
  });
