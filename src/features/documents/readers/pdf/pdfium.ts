// PDFium, as WebAssembly. Its functions take handles, and give their results through pointers into its own memory.
import { readFileSync } from 'node:fs';
import { init, type WrappedPdfiumModule } from '@embedpdf/pdfium';
import type { DocumentFile } from 'heddle/pack';
import { fault } from '../worker/protocol.ts';

export interface Pdf {
  readonly handle: number;
  /** What draws and reads the fields of a form. */
  readonly form: number;
  readonly pageCount: number;
}

const PASSWORD_ERROR = 4;
const SECURITY_ERROR = 5;
const SCRATCH_BYTES = 64;
/** These are called for each letter or shape, and take only numbers. */
const BUSIEST = /^FPDF(?:Text|Path|PathSegment|ClipPath|TextObj|PageObj)_(?:Get|Count)/;

export let pdfium: WrappedPdfiumModule;
/** Where a call may leave a few numbers, until the next one does. */
export let scratch: number;
let isRunning = false;
let viewed: { heap: Uint8Array; view: DataView } | undefined;

export const allocate = (bytes: number): number => pdfium.pdfium.wasmExports.malloc(bytes);
export const free = (pointer: number): void => pdfium.pdfium.wasmExports.free(pointer);

/** The memory is replaced whenever it grows, so no view of it may be kept across a call. */
const heap = (): Uint8Array => (pdfium.pdfium as unknown as { HEAPU8: Uint8Array }).HEAPU8;
export const bytesAt = (pointer: number, length: number): Buffer => Buffer.from(heap().buffer, pointer, length);

function memory(): DataView {
  if (viewed?.heap !== heap()) viewed = { heap: heap(), view: new DataView(heap().buffer) };
  return viewed.view;
}

export const floatAt = (index: number): number => memory().getFloat32(scratch + index * 4, true);
export const doubleAt = (index: number): number => memory().getFloat64(scratch + index * 8, true);
export const intAt = (index: number): number => memory().getInt32(scratch + index * 4, true);

/** Calls a function that takes four pointers to 32-bit numbers, such as a colour's parts or a box's sides. */
export const withFour = (call: (handle: number, ...to: [number, number, number, number]) => boolean, handle: number) =>
  call(handle, scratch, scratch + 4, scratch + 8, scratch + 12);

/** The text from a function that gives its length when it is called with no buffer. */
export function textFrom(call: (buffer: number, length: number) => number, encoding: BufferEncoding = 'utf16le') {
  const length = call(0, 0);
  if (length <= 0) return '';
  const buffer = allocate(length);
  call(buffer, length);
  const text = bytesAt(buffer, length).toString(encoding).replaceAll('\0', '');
  free(buffer);
  return text;
}

async function start(): Promise<void> {
  pdfium = await init({ wasmBinary: readFileSync(`${import.meta.dirname}/pdfium.wasm`) });
  // The package's wrappers cost more than these functions do. Bare, they give 0 or 1 for a boolean.
  for (const name of Object.keys(pdfium))
    if (BUSIEST.test(name)) Reflect.set(pdfium, name, Reflect.get(pdfium.pdfium, `_${name}`));
  pdfium.PDFiumExt_Init();
  scratch = allocate(SCRATCH_BYTES);
  isRunning = true;
}

function whyNotOpened(password: string | undefined): Error {
  const code = pdfium.FPDF_GetLastError();
  if (code === SECURITY_ERROR)
    return fault('encrypted', 'It is encrypted with a certificate or DRM. Save a copy without the protection.');
  if (code !== PASSWORD_ERROR) return new Error('it is damaged, or no PDF');
  const problem = password ? 'It is encrypted, and the password does not open it' : 'It is encrypted';
  return fault('encrypted', `${problem}. Give its password with "heddle index --password".`);
}

/** After this, PDFium's memory is in an unknown state. */
export const isCrash = (error: unknown): boolean => error instanceof Error && error.name === 'RuntimeError';

export async function withPdf<T>({ bytes, password }: DocumentFile, use: (pdf: Pdf) => Promise<T>): Promise<T> {
  if (!isRunning) await start();
  const data = allocate(bytes.length);
  const closers = [() => free(data)];
  try {
    heap().set(bytes, data);
    const handle = pdfium.FPDF_LoadMemDocument(data, bytes.length, password ?? '');
    if (!handle) throw whyNotOpened(password);
    const info = pdfium.PDFiumExt_OpenFormFillInfo();
    const form = pdfium.PDFiumExt_InitFormFillEnvironment(handle, info);
    closers.unshift(() => {
      pdfium.PDFiumExt_ExitFormFillEnvironment(form);
      pdfium.PDFiumExt_CloseFormFillInfo(info);
      pdfium.FPDF_CloseDocument(handle);
    });
    return await use({ handle, form, pageCount: pdfium.FPDF_GetPageCount(handle) });
  } catch (error) {
    if (isCrash(error)) isRunning = false;
    throw error;
  } finally {
    if (isRunning) for (const close of closers) close();
  }
}

/** `number` counts from 1. */
export async function withPage<T>(pdf: Pdf, number: number, use: (page: number) => T | Promise<T>): Promise<T> {
  const page = pdfium.FPDF_LoadPage(pdf.handle, number - 1);
  if (!page) throw new Error(`page ${number} is damaged`);
  try {
    pdfium.FORM_OnAfterLoadPage(page, pdf.form);
    return await use(page);
  } finally {
    pdfium.FORM_OnBeforeClosePage(page, pdf.form);
    pdfium.FPDF_ClosePage(page);
  }
}
