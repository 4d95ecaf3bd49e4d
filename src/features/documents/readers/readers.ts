import { type Context, findProgram, HeddleError, Reader, type Readers } from 'heddle/pack';
import { formatBytes } from '../../../lib/format.ts';
import { isGenerated, isNoDocument, READABLE_FORM } from './names.ts';
import { readerSettings } from './settings.ts';
import { Pool } from './worker/pool.ts';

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

  const byExtension = new Map<string, Reader & { edition: string }>();
  for (const name of ctx.names(Reader)) {
    const reader = await ctx.require(Reader, name);
    const edition = `${name}@${reader.version ?? 1}`;
    for (const extension of reader.extensions) byExtension.set(extension.toLowerCase(), { ...reader, edition });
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
    return isNoDocument(extension) ? {} : { reader: byExtension.get('.txt') };
  }

  function checkSize(bytes: number): void {
    if (bytes <= settings.max_file_mb * 1e6) return;
    const problem = `It is ${formatBytes(bytes)}, over the limit of ${settings.max_file_mb} MB`;
    throw new HeddleError('too_large', `${problem}. Split it, or raise max_file_mb in [readers].`);
  }

  return {
    conditions: JSON.stringify({ ...settings, tesseract: tesseract !== undefined }),
    ocrLanguages: settings.ocr_languages,
    checkSize,
    editionFor(name) {
      const { reader, refusal } = identify(name);
      return refusal ? 'unsupported' : reader?.edition;
    },
    isPacked(name) {
      const { reader, refusal } = identify(name);
      return refusal !== undefined || reader?.packed === true;
    },
    async read({ name, bytes, password, served }, signal) {
      const { reader, refusal } = identify(name);
      if (refusal) throw new HeddleError('unsupported', refusal);
      if (!reader) throw new HeddleError('binary', 'It is not a document, to judge by its name. Rename it if it is.');
      checkSize(bytes.length);
      const file = { name, bytes, password, served, mostUnpackedBytes: settings.max_unpacked_mb * 1e6 };
      return pool.run({ module: String(reader.module), file }, signal);
    },
    [Symbol.asyncDispose]: () => pool.close(),
  };
}
