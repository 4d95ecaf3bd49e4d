import { spawnSync } from 'node:child_process';
import { sum } from '../../../../lib/statistics.ts';
import { fault, type Reply } from '../worker/protocol.ts';
import type { Paragraph } from './content.ts';
import { drawWithout, toImage } from './draw.ts';
import type { Drawing } from './drawing.ts';
import { areaOf } from './geometry.ts';

const { HEDDLE_TESSERACT: tesseract = '', HEDDLE_OCR_LANGUAGES: languages = 'eng', TESSDATA_PREFIX } = process.env;

// About 250 dots to the inch on office paper.
const PIXELS = 2800;

export const canReadScans = tesseract !== '';

/** Whether pictures cover enough of a page for it to be a scan. */
export const mayBeScan = ({ page, shapes }: Drawing): boolean =>
  sum(shapes, (shape) => (shape.kind === 'image' ? areaOf(shape) : 0)) > areaOf(page) / 4;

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

/** Reads a page without its real text, which is known already. */
export async function recognise(page: number, { paints }: Drawing): Promise<Paragraph[]> {
  const image = await toImage(drawWithout([...paints.keys()], page, PIXELS));
  const text = runTesseract(await image.toColourspace('b-w').png({ compressionLevel: 0 }).toBuffer());
  process.send?.('progress' satisfies Reply);
  return text.split(/\n\s*\n/).flatMap((part) => (part.trim() ? [{ lines: part.trim().split('\n') }] : []));
}
