// Saves what a page downloads. A page chooses the name and the bytes, so neither is trusted.
import { chmodSync, constants, copyFileSync, mkdirSync, statSync } from 'node:fs';
import { extname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isProtectedName, type PageLimits, type Workspace } from 'heddle/pack';
import type { Download } from 'playwright-core';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { formatBytes } from '../../../lib/format.ts';
import { FILES_ORIGIN, MAX_FILE_BYTES, pathOfUrl, readableFile } from './workspace-files.ts';

const FOLDER = 'downloads';
const MAX_AT_ONCE = 10;
const MAX_NAME_LENGTH = 60;
/** Agents and test runners read files of these names unasked. */
const SELF_LOADING = /^((agents?|claude|gemini|skill)(\.\w+)?\.md|conftest\.py|package\.json)$/i;
const TOO_LARGE = `it is over the limit of ${formatBytes(MAX_FILE_BYTES)}`;

/** The stem and the extension. It is not hidden, and no shell or program takes it for anything but a name. */
function safeName(suggested: string): [string, string] {
  const name = suggested.replace(/[^\p{L}\p{M}\p{N}._-]+/gu, '_').replace(/^[._-]+|\.+$/g, '') || 'download';
  const extension = /^\.\w{1,10}$/.test(extname(name)) ? extname(name) : '';
  const stem = [...name.slice(0, name.length - extension.length)].slice(0, MAX_NAME_LENGTH).join('');
  return [isProtectedName(name) || SELF_LOADING.test(name) ? `downloaded-${stem}` : stem, extension];
}

/** No route sees a download, so a workspace page's link to a workspace file is answered here. */
async function fileOf(download: Download, workspace: Workspace): Promise<string> {
  const isOurs = [download.url(), download.page().url()].every((url) => url.startsWith(`${FILES_ORIGIN}/`));
  return isOurs ? readableFile(workspace, pathOfUrl(new URL(download.url()))) : download.path();
}

function copyIn(file: string, suggested: string, workspace: Workspace): string {
  const folder = workspace.resolve(FOLDER, 'write');
  mkdirSync(folder, { recursive: true });
  const [stem, extension] = safeName(suggested);
  for (let count = 1; ; count++) {
    const path = join(folder, `${stem}${count > 1 ? `-${count}` : ''}${extension}`);
    workspace.resolve(path, 'write');
    try {
      copyFileSync(file, path, constants.COPYFILE_EXCL);
      chmodSync(path, 0o644);
      return workspace.display(path);
    } catch (error) {
      if (systemCode(error) !== 'EEXIST') throw error;
    }
  }
}

/** A download waits in the browser's own folder until a call that may write saves it, so that undo knows whose it is. */
export class Downloads {
  /** Why one that begins now is not wanted. */
  refusal: string | undefined;
  readonly #waiting = new Set<Download>();
  readonly #workspace: Workspace | undefined;
  readonly #say: (notice: string) => void;

  constructor(workspace: Workspace | undefined, say: (notice: string) => void) {
    this.#workspace = workspace;
    this.#say = say;
  }

  get names(): string[] {
    return [...this.#waiting].map((download) => download.suggestedFilename());
  }

  add(download: Download): void {
    const refusal = this.#waiting.size >= MAX_AT_ONCE ? `${MAX_AT_ONCE} are under way` : this.refusal;
    if (refusal || !this.#workspace) this.#drop(download, refusal ?? 'there is no workspace');
    else this.#waiting.add(download);
  }

  /** Stops one that has outgrown the limit before it can fill the disk. */
  progress(url: string | undefined, bytes: number): void {
    if (bytes > MAX_FILE_BYTES) for (const each of this.#waiting) if (each.url() === url) this.#drop(each, TOO_LARGE);
  }

  /** Saves those that end within the limit. The others go on. */
  async save({ seconds, signal }: PageLimits): Promise<void> {
    if (!this.#workspace || this.#waiting.size === 0) return;
    const late = sleep(seconds * 1000, undefined, { ref: false });
    for (const download of [...this.#waiting]) {
      try {
        const file = await Promise.race([fileOf(download, this.#workspace), late]);
        if (!file || signal.aborted) continue;
        const { size } = statSync(file);
        if (size > MAX_FILE_BYTES) throw new Error(TOO_LARGE);
        this.#say(`Downloaded ${copyIn(file, download.suggestedFilename(), this.#workspace)} (${formatBytes(size)}).`);
        this.#drop(download);
      } catch (error) {
        if (this.#waiting.has(download)) this.#drop(download, messageOf(error).replace(/^download\.path: |\.$/g, ''));
      }
    }
  }

  #drop(download: Download, why?: string): void {
    this.#waiting.delete(download);
    if (why) this.#say(`The download of "${download.suggestedFilename()}" was not saved: ${why}.`);
    // It fails only if the browser has closed meanwhile.
    void download
      .cancel()
      .then(() => download.delete())
      .catch(() => {});
  }
}
