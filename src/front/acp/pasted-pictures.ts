import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { HeddleError } from '../../kernel/index.ts';
import { checkPictureSize, formatOf } from '../../lib/pictures/formats.ts';

/** An editor's pictures, as files that last as long as its session. A message names them, as it would a dragged one. */
export class PastedPictures implements Disposable {
  #folder: string | undefined;
  #count = 0;

  /** Gives the file's path. */
  save(base64: string): string {
    const bytes = Buffer.from(base64, 'base64');
    checkPictureSize(bytes.length, 'The image');
    const format = formatOf(bytes);
    if (!format) throw new HeddleError('invalid_input', 'A message takes an image only as a PNG, JPEG, GIF or WebP.');
    this.#folder ??= mkdtempSync(join(tmpdir(), 'heddle-pasted-'));
    const path = join(this.#folder, `image-${++this.#count}.${format.name.toLowerCase()}`);
    writeFileSync(path, bytes, { mode: 0o600 });
    return path;
  }

  [Symbol.dispose](): void {
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
  }
}
