import { execFile } from 'node:child_process';
import { type Context, findProgram, type HealthCheck, HeddleError, Readers } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import type { Box, Raster } from '../image/raster.ts';

const INSTALL = 'Install Tesseract ("apt install tesseract-ocr" or "brew install tesseract")';
const MAX_SECONDS = 60;

export interface Word {
  readonly text: string;
  readonly box: Box;
  /** From 0 to 100. */
  readonly confidence: number;
}

/** Tesseract's page segmentation modes. */
const MODES = { line: '7', raw: '13', scattered: '11' };

function tesseract(args: readonly string[], ctx: Context, input?: Uint8Array): Promise<string> {
  const program = findProgram('tesseract', ctx);
  if (!program) throw new HeddleError('not_installed', `Text in pictures cannot be read. ${INSTALL}.`);
  // Its threads cost more than they gain.
  const env = { OMP_THREAD_LIMIT: '1', TESSDATA_PREFIX: ctx.env.TESSDATA_PREFIX };
  const limits = {
    signal: ctx.signal,
    timeout: MAX_SECONDS * 1000,
    killSignal: 'SIGKILL',
    maxBuffer: 2 ** 26,
  } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(program, args, { env, ...limits }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      if (ctx.signal.aborted) return reject(ctx.signal.reason);
      const problem = error.killed
        ? `Tesseract did not finish in ${MAX_SECONDS} s. Give a smaller region.`
        : `Tesseract failed (${oneLine(stderr || error.message, 300)}). "heddle doctor" checks it.`;
      reject(new HeddleError('ocr_failed', problem));
    });
    // If it exits before it has read everything, its own message says why.
    child.stdin?.on('error', () => {}).end(input);
  });
}

const TIFF_HEADER = Buffer.from('II*\0\x08\0\0\0', 'latin1');
const LONG = 4;
const TIFF_DIRECTORY_BYTES = 2 + 8 * 12 + 4;

/** Only as a TIFF does one Tesseract process take many pages, and sharp writes none whose pages differ in size. */
function toTiff(pages: readonly Raster[]): Buffer {
  let offset = TIFF_HEADER.length;
  const parts = pages.flatMap(({ width, height, data }, index) => {
    const start = offset + TIFF_DIRECTORY_BYTES;
    const padding = Buffer.alloc(data.length % 2);
    offset = start + data.length + padding.length;
    // The size, 8 bits a pixel, no compression, zero for black, and the place, rows and bytes of the only strip.
    const tags = { 256: width, 257: height, 258: 8, 259: 1, 262: 1, 273: start, 278: height, 279: data.length };
    const directory = Buffer.alloc(TIFF_DIRECTORY_BYTES);
    let at = directory.writeUInt16LE(Object.keys(tags).length);
    for (const [tag, value] of Object.entries(tags)) {
      at = directory.writeUInt16LE(LONG, directory.writeUInt16LE(Number(tag), at));
      at = directory.writeUInt32LE(value, directory.writeUInt32LE(1, at));
    }
    directory.writeUInt32LE(index === pages.length - 1 ? 0 : offset, at);
    return [directory, data, padding];
  });
  return Buffer.concat([TIFF_HEADER, ...parts]);
}

/** The words of each grey page, line by line. */
export async function recognise(pages: readonly Raster[], mode: keyof typeof MODES, ctx: Context): Promise<Word[][][]> {
  const { ocrLanguages } = await ctx.require(Readers);
  const options = ['-l', ocrLanguages, '--psm', MODES[mode], '--dpi', '300', '-c', 'tessedit_create_tsv=1'];
  // A strip is never light on dark, and trying that on each doubtful one doubles its time.
  if (mode !== 'scattered') options.push('-c', 'tessedit_do_invert=0');
  const table = await tesseract(['stdin', 'stdout', ...options], ctx, toTiff(pages));
  const lines: Word[][][] = [];
  for (const row of table.split(/\r?\n/)) {
    const cells = row.split('\t');
    const [level, page = 0, , , , , x = 0, y = 0, width = 0, height = 0, confidence = 0] = cells.map(Number);
    const text = cells[11]?.trim();
    if (level === 1) lines[page - 1] = [];
    if (level === 4) lines[page - 1]?.push([]);
    if (level === 5 && text) lines[page - 1]?.at(-1)?.push({ text, box: { x, y, width, height }, confidence });
  }
  return lines;
}

export const checkTesseract: HealthCheck = async (ctx) => {
  if (!findProgram('tesseract', ctx)) return { missing: `${INSTALL} to read scans, and to click on text on a screen.` };
  const { ocrLanguages } = await ctx.require(Readers);
  const installed = (await tesseract(['--list-langs'], ctx)).split(/\r?\n/);
  const lacking = ocrLanguages.split('+').filter((language) => !installed.includes(language));
  if (lacking.length === 0) return `${findProgram('tesseract', ctx)}, reading ${ocrLanguages}`;
  const packages = lacking.map((language) => `tesseract-ocr-${language.replaceAll('_', '-')}`).join(' ');
  const advice = `Install it ("apt install ${packages}" or "brew install tesseract-lang"), or change ocr_languages in [readers].`;
  throw new HeddleError('not_ready', `Tesseract has no data for ${lacking.join(', ')}. ${advice}`);
};
