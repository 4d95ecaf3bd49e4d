// Chooses a file's reader by its name, and has it read in a worker.
import { type Context, type DocumentFile, findProgram, HeddleError, Reader, type Readers } from 'heddle/pack';
import { formatBytes } from '../../../lib/format.ts';
import { readerSettings } from '../settings.ts';
import { Pool } from './worker/pool.ts';

const list = (words: string) => words.split(/\s+/).map((word) => `.${word}`);

const NO_DOCUMENTS = new Set(
  list(`png jpg jpeg gif webp avif heic bmp ico icns tif tiff svg psd mp3 wav flac ogg m4a aac mp4 mov mkv avi webm
    zip gz tgz bz2 xz zst 7z rar tar jar war whl deb rpm dmg iso apk exe dll so dylib o a lib obj class pyc pyo wasm node
    bin ttf otf woff woff2 eot db sqlite sqlite3 parquet npy npz pkl pt onnx gguf safetensors lock lockb`),
);

const GENERATED = /[.-]min\.(m?js|css)$|\.bundle\.js$|\.([cm]?[jt]s|css)\.map$|-lock\.(json|yaml)$/;
const GENERATED_NAMES = new Set(['npm-shrinkwrap.json', 'go.sum', 'packages.lock.json', '.ds_store', 'thumbs.db']);

/** Of a name in lower case. Office keeps a "~$" file beside each document that is open. */
const isGenerated = (name: string): boolean =>
  GENERATED.test(name) || GENERATED_NAMES.has(name) || name.startsWith('~$');

const savedAs = (modern: string, extensions: string) => list(extensions).map((old) => [old, modern] as const);

/** For each kind of document that has no reader, what to save it as. */
const READABLE_FORM: ReadonlyMap<string, string> = new Map([
  ...savedAs('.docx or PDF', 'doc rtf odt pages wpd'),
  ...savedAs('.xlsx or CSV', 'xls xlsb ods numbers'),
  ...savedAs('.pptx or PDF', 'ppt pps odp'),
  ...savedAs('EPUB or PDF', 'mobi azw azw3 djvu chm'),
  ...savedAs('PDF', 'xps oxps msg one vsd vsdx'),
]);

/** Every ending of a name that starts at a dot, longest first, so that ".tar.gz" can have a reader. */
const endingsOf = (name: string) => Array.from(name.matchAll(/\./g), ({ index }) => name.slice(index));

export async function openReaders(ctx: Context): Promise<Readers & AsyncDisposable> {
  const settings = await ctx.settings(readerSettings);
  const tesseract = findProgram('tesseract', ctx);
  const pool = new Pool(settings, {
    HEDDLE_TESSERACT: tesseract,
    HEDDLE_OCR_LANGUAGES: settings.ocr_languages,
    TESSDATA_PREFIX: ctx.env.TESSDATA_PREFIX,
  });

  const byExtension = new Map<string, Reader & { id: string }>();
  for (const name of ctx.names(Reader)) {
    const reader = await ctx.require(Reader, name);
    const id = `${name}@${reader.version ?? 1}`;
    for (const extension of reader.extensions) byExtension.set(extension.toLowerCase(), { ...reader, id });
  }

  function identify(fileName: string) {
    const name = fileName.toLowerCase();
    if (isGenerated(name)) return {};
    const endings = endingsOf(name);
    const reader = endings.map((ending) => byExtension.get(ending)).find(Boolean);
    if (reader) return { reader };
    const extension = endings.at(-1) ?? '';
    const saveAs = READABLE_FORM.get(extension);
    if (saveAs) return { refusal: `It is a ${extension} file, which Heddle cannot read. Save it as ${saveAs}.` };
    return NO_DOCUMENTS.has(extension) ? {} : { reader: byExtension.get('.txt') };
  }

  function checkSize(bytes: number): void {
    if (bytes <= settings.max_file_mb * 1e6) return;
    const problem = `It is ${formatBytes(bytes)}, over the limit of ${settings.max_file_mb} MB`;
    throw new HeddleError('too_large', `${problem}. Split it, or raise max_file_mb in [readers].`);
  }

  function requestFor({ name, bytes, password, served }: Omit<DocumentFile, 'mostUnpackedBytes'>) {
    const { reader, refusal } = identify(name);
    if (refusal) throw new HeddleError('unsupported', refusal);
    if (!reader) throw new HeddleError('binary', 'It is not a document, to judge by its name. Rename it if it is.');
    checkSize(bytes.length);
    const file = { name, bytes, password, served, mostUnpackedBytes: settings.max_unpacked_mb * 1e6 };
    return { module: String(reader.module), file };
  }

  return {
    conditions: JSON.stringify({ ...settings, tesseract: tesseract !== undefined }),
    ocrLanguages: settings.ocr_languages,
    checkSize,
    versionFor(name) {
      const { reader, refusal } = identify(name);
      return refusal ? 'unsupported' : reader?.id;
    },
    isPacked(name) {
      const { reader, refusal } = identify(name);
      return refusal !== undefined || reader?.packed === true;
    },
    read: async (file, signal) => pool.read(requestFor(file), signal),
    picture: async (file, place, signal) => pool.picture({ ...requestFor(file), place }, signal),
    [Symbol.asyncDispose]: () => pool.close(),
  };
}
