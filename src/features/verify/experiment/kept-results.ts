import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { entriesOf, tryRead } from '../../../lib/file-system.ts';
import { parseJson } from '../../../lib/json.ts';
import type { TreeRun } from './classify-tests.ts';

/** A result also rests on what no key can hold, such as the date and the toolchain. */
const KEPT_MS = 24 * 3600_000;

/** Results of test runs, each under a digest of all that it rests on. */
export class KeptResults {
  readonly #folder: string;

  constructor(home: string) {
    this.#folder = join(home, 'test-results');
    for (const { name } of entriesOf(this.#folder)) {
      const path = join(this.#folder, name);
      if (Date.now() - (tryRead(() => statSync(path).mtimeMs) ?? 0) > KEPT_MS) rmSync(path, { force: true });
    }
  }

  get(key: string): TreeRun | undefined {
    return parseJson(tryRead(() => readFileSync(join(this.#folder, key), 'utf8')) ?? '') as TreeRun | undefined;
  }

  set(key: string, run: TreeRun): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    // One that is cut short is no JSON, and so is not read.
    writeFileSync(join(this.#folder, key), JSON.stringify(run), { mode: 0o600 });
  }
}
