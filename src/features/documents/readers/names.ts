const list = (words: string) => words.split(/\s+/).map((word) => `.${word}`);

const NO_DOCUMENTS = new Set(
  list(`png jpg jpeg gif webp avif heic bmp ico icns tif tiff svg psd mp3 wav flac ogg m4a aac mp4 mov mkv avi webm
    zip gz tgz bz2 xz zst 7z rar tar jar war whl deb rpm dmg iso apk exe dll so dylib o a lib obj class pyc pyo wasm node
    bin ttf otf woff woff2 eot db sqlite sqlite3 parquet npy npz pkl pt onnx gguf safetensors lock lockb`),
);

const GENERATED = /[.-]min\.(m?js|css)$|\.bundle\.js$|\.([cm]?[jt]s|css)\.map$|-lock\.(json|yaml)$/;
const GENERATED_NAMES = new Set(['npm-shrinkwrap.json', 'go.sum', 'packages.lock.json', '.ds_store', 'thumbs.db']);

/** Of a name in lower case. Office keeps a "~$" file beside each document that is open. */
export const isGenerated = (name: string): boolean =>
  GENERATED.test(name) || GENERATED_NAMES.has(name) || name.startsWith('~$');

export const isNoDocument = (extension: string): boolean => NO_DOCUMENTS.has(extension);

const savedAs = (modern: string, extensions: string) => list(extensions).map((old) => [old, modern] as const);

/** For each kind of document that has no reader, what to save it as. */
export const READABLE_FORM: ReadonlyMap<string, string> = new Map([
  ...savedAs('.docx or PDF', 'doc rtf odt pages wpd'),
  ...savedAs('.xlsx or CSV', 'xls xlsb ods numbers'),
  ...savedAs('.pptx or PDF', 'ppt pps odp'),
  ...savedAs('EPUB or PDF', 'mobi azw azw3 djvu chm'),
  ...savedAs('PDF', 'xps oxps msg one vsd vsdx'),
]);
