import { extname } from 'node:path';
import { go } from './go.ts';
import { java } from './java.ts';
import { javascript } from './javascript.ts';
import type { Language } from './language.ts';
import { python } from './python.ts';
import { rust } from './rust.ts';
import { tsx, typescript } from './typescript.ts';

const BY_EXTENSION = new Map(
  [typescript, tsx, javascript, python, go, rust, java].flatMap((language) =>
    language.extensions.map((extension) => [extension, language] as const),
  ),
);

export const LANGUAGE_NAMES = 'TypeScript, JavaScript, Python, Go, Rust and Java';
export const EXTENSIONS = [...BY_EXTENSION.keys()];

export const languageOf = (path: string): Language | undefined => BY_EXTENSION.get(extname(path));
