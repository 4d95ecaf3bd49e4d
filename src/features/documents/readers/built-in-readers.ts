import { pathToFileURL } from 'node:url';
import { provide, Reader } from 'heddle/pack';
import { builtFile } from '../../../lib/built-file.ts';

const CODE = `c h cc cpp cxx hh hpp cs go rs java kt kts scala swift m mm js mjs cjs jsx ts mts cts tsx vue svelte py pyi
  rb php pl lua r jl dart ex exs erl hs ml clj zig sh bash zsh ps1 sql css scss less proto graphql tf toml yaml yml json`;

/** The build makes each file in `formats/` a module of the same name in `dist/readers/`. */
const format = (name: string, extensions: string, packed = false, version = 1) =>
  provide(
    Reader,
    () => ({
      extensions: extensions.split(/\s+/).map((extension) => `.${extension}`),
      module: pathToFileURL(builtFile(`readers/${name}.js`)).href,
      packed,
      version,
    }),
    { name },
  );

export const builtInReaders = [
  format('text', 'txt'),
  format('markdown', 'md markdown mdx'),
  format('code', CODE),
  format('html', 'html htm xhtml', false, 3),
  format('csv', 'csv tsv psv', false, 2),
  format('jsonl', 'jsonl ndjson', false, 2),
  format('pdf', 'pdf', true, 2),
  format('docx', 'docx docm dotx', true, 2),
  format('pptx', 'pptx pptm ppsx', true, 2),
  format('xlsx', 'xlsx xlsm xltx', true, 2),
  format('notebook', 'ipynb', true),
  format('epub', 'epub', true, 3),
];
