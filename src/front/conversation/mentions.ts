import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { tryRead } from '../../lib/file-system.ts';
import { expandHome } from '../../lib/paths.ts';
import { ownWords } from '../../lib/piped.ts';

/** Up to a space, unless that is escaped or in quotes. */
const AT_PATH = /(?<=^|[\s([])@(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\ |\S)+))/g;
/**
 * A picture's whole path, as a terminal writes it for a dragged file. It may hold bare spaces, so where it starts is not
 * known: every start is matched, and the disk decides. A bare name is left alone, as in "delete logo.png".
 */
const DRAGGED =
  /(?<=^|[\s"'`(])(?=((?:file:\/\/|~?\/|[a-z]:\\)[^\n]{0,1000}?\.(?:png|jpe?g|gif|webp))(?![\w/]|\.\w))/gi;
const MAX_CANDIDATES = 200;

function spellingsOf(written: string): string[] {
  if (/^file:/i.test(written)) {
    try {
      return [fileURLToPath(written)];
    } catch {
      return [];
    }
  }
  const forms = [written, written.replaceAll("'\\''", "'"), written.replace(/\\(.)/g, '$1')];
  return forms.flatMap((path) => [path, path.replace(/('s)?[.,;:!?)\]]*$/, '')]).map(expandHome);
}

const isFile = (path: string) => !path.includes('\0') && tryRead(() => statSync(path).isFile()) === true;

/** The files that a message names with "@", and the pictures that were dragged into it. A relative path is sought in `folders`. */
export function mentionsIn(message: string, folders: readonly string[]): string[] {
  const words = ownWords(message);
  const found = [...words.matchAll(AT_PATH), ...words.matchAll(DRAGGED)]
    .sort((a, b) => a.index - b.index)
    .slice(0, MAX_CANDIDATES)
    .flatMap((match) => {
      const paths = spellingsOf(match[1] ?? match[2] ?? match[3] ?? '');
      return paths.flatMap((path) => folders.map((folder) => resolve(folder, path))).find(isFile) ?? [];
    });
  return [...new Set(found)];
}
