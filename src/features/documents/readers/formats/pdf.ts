import type { Document, DocumentFile } from 'heddle/pack';
import { getDocumentProxy } from 'unpdf';
import type { PDFDocumentProxy, PDFPageProxy } from 'unpdf/pdfjs';
import type { FigurePlace } from '../../../../lib/figures.ts';
import { draw } from '../pdf/draw.ts';
import { inReadingOrder, rowsOf } from '../pdf/layout.ts';
import { canReadScans, recognise, scanOf } from '../pdf/ocr.ts';
import { type Paragraph, paragraphsOf, toBlocks } from '../pdf/paragraphs.ts';
import { withPage, withPdf } from '../pdf/pdfium.ts';
import { fault } from '../worker/protocol.ts';

// A scan may have a little real text, such as a stamp or a page number.
const MAX_STAMP_CHARACTERS = 60;
const MAX_PAGES_NAMED = 10;
const CHARACTER_MAPS = `${import.meta.dirname}/cmaps/`;
const INSTALL = 'Install Tesseract ("apt install tesseract-ocr" or "brew install tesseract")';

async function open({ bytes, password }: DocumentFile): Promise<PDFDocumentProxy> {
  try {
    return await getDocumentProxy(new Uint8Array(bytes), {
      password,
      verbosity: 0,
      cMapUrl: CHARACTER_MAPS,
      cMapPacked: true,
    });
  } catch (error) {
    if (!(error instanceof Error) || error.name !== 'PasswordException') throw error;
    const problem = password ? 'It is encrypted, and the password does not open it' : 'It is encrypted';
    throw fault('encrypted', `${problem}. Give its password with "heddle index --password".`);
  }
}

/** What was typed into a form is no part of the page's text. */
async function filledFields(page: PDFPageProxy): Promise<Paragraph[]> {
  const fields: { fieldName?: string; alternativeText?: string; fieldValue?: unknown }[] = await page.getAnnotations();
  const filled = fields.flatMap(({ fieldName, alternativeText, fieldValue }) => {
    const value = [fieldValue].flat().join(', ').trim();
    return value && value !== 'Off' ? [`${alternativeText || fieldName}: ${value}`] : [];
  });
  return [...new Set(filled)].map((text) => ({ lines: text.split(/\r\n?|\n/) }));
}

function pagesAre(numbers: readonly number[], state: string): string[] {
  if (numbers.length < 2) return numbers.map((number) => `page ${number} is ${state}`);
  const named = numbers.slice(0, Math.min(MAX_PAGES_NAMED, numbers.length - 1));
  const left = numbers.length - named.length;
  return [`pages ${named.join(', ')} and ${left > 1 ? `${left} more` : numbers.at(-1)} are ${state}`];
}

async function readPages(pdf: PDFDocumentProxy): Promise<Document> {
  const pages: Paragraph[][] = [];
  const scanned: number[] = [];
  const damaged = new Map<number, unknown>();
  for (let number = 1; number <= pdf.numPages; number++) {
    const paragraphs: Paragraph[] = [];
    pages.push(paragraphs);
    try {
      const page = await pdf.getPage(number);
      for (const rows of await rowsOf(page)) paragraphs.push(...paragraphsOf(inReadingOrder(rows)));
      const typed = paragraphs.flatMap(({ lines }) => lines).join('');
      const scan = typed.length > MAX_STAMP_CHARACTERS ? [] : await scanOf(pdf, page);
      if (scan.length > 0 && canReadScans) paragraphs.push(...(await recognise(scan)));
      else if (scan.length > 0) scanned.push(number);
      paragraphs.push(...(await filledFields(page)));
      page.cleanup();
    } catch (error) {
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
  const { info } = await pdf.getMetadata();
  const title = 'Title' in info && typeof info.Title === 'string' ? info.Title.trim() : '';
  return { ...(title && { title }), blocks, ...(gaps && { gaps }) };
}

export default async function readPdf(file: DocumentFile): Promise<Document> {
  const pdf = await open(file);
  try {
    return await readPages(pdf);
  } finally {
    await pdf.loadingTask.destroy();
  }
}

const PICTURE_PIXELS = 2000;
const MAX_PNG_BYTES = 1_000_000;

export const picture = (file: DocumentFile, place: FigurePlace): Promise<Uint8Array> =>
  withPdf(file, async (pdf) => {
    const number = 'page' in place ? place.page : 0;
    if (!Number.isInteger(number) || number < 1 || number > pdf.pageCount) {
      const pages = pdf.pageCount === 1 ? '1 page' : `${pdf.pageCount} pages`;
      throw fault('unsupported', `It has ${pages}. Ask for a page from 1 to ${pdf.pageCount}.`);
    }
    const image = await withPage(pdf, number, (page) => draw(page, PICTURE_PIXELS, pdf.form));
    const png = await image.clone().png().toBuffer();
    // A scan or a photograph is many times smaller as a JPEG.
    return png.length > MAX_PNG_BYTES ? image.jpeg({ quality: 85 }).toBuffer() : png;
  });
