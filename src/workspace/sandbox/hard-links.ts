// uv and pnpm install by hard links, so a command that wrote to an installed file would change the user's cache.

import { hash } from 'node:crypto';
import { addAbortListener, once } from 'node:events';
import { existsSync, lstatSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { type Context, isTable } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { entriesOf, tryRead } from '../../lib/file-system.ts';
import { formatBytes } from '../../lib/format.ts';
import { parseJson } from '../../lib/json.ts';
import { notice, warning } from '../../protocol/index.ts';
import { rootsOf } from '../workspace.ts';
import { InstalledFolders } from './installed-packages.ts';
import { BREAK_LINKS } from './layout.ts';
import type { LinkJob, LinkReport } from './programs/break-links.ts';
import type { SupervisorClient } from './supervisor-client.ts';

/** From here on, the wait or the disk space is worth a word. */
const MANY = { files: 10_000, bytes: 200e6 };
/** Running the tests changes these, and installing does not. */
const TOOLS_CACHE = /^(__pycache__|\.cache|\.vite.*)$/;

/** Changes whenever a package is installed, since that adds or replaces an entry at the top. No program can set a ctime. */
function installStampOf(folder: string): string {
  const sites = entriesOf(join(folder, 'lib')).map(({ name }) => join(folder, 'lib', name, 'site-packages'));
  const entries = [folder, ...sites].flatMap(entriesOf).filter(({ name }) => !TOOLS_CACHE.test(name));
  const stamps = entries.map(({ name, parentPath }) => {
    const stats = tryRead(() => lstatSync(join(parentPath, name)));
    return stats ? `${name} ${stats.ino} ${stats.ctimeMs}` : name;
  });
  return hash('sha256', stamps.join('\0'));
}

/** Keeps the workspace's installed packages apart from the caches that they came from. */
export class HardLinks {
  /** The folders whose links could not be broken, which a sandbox must show read-only. */
  readonly unbroken = new Set<string>();
  readonly #ctx: Context;
  readonly #roots: readonly string[];
  readonly #record: string;
  /** The stamp that each folder had when it was last found or made free of such links. */
  readonly #stamps: Map<string, unknown>;
  /** Folders in which a sandbox cannot write to the linked files anyway, with their stamps. */
  readonly #readOnly = new WeakMap<SupervisorClient, Set<string>>();
  readonly #installed = new InstalledFolders();

  constructor(ctx: Context, record: string) {
    this.#ctx = ctx;
    this.#roots = ctx.place.readOnly ? [] : rootsOf(ctx.place);
    this.#record = record;
    const stored = existsSync(record) && parseJson(readFileSync(record, 'utf8'));
    this.#stamps = new Map(Object.entries(isTable(stored) ? stored : {}));
  }

  /** Gives whether the sandbox is fit for a command. If not, `unbroken` has grown. `places` are the only ones to look in. */
  async break(sandbox: SupervisorClient, places?: readonly string[]): Promise<boolean> {
    // The person may install anywhere, at any time.
    const folders = this.#roots.flatMap((root) => this.#installed.under(root, places));
    const readOnly = this.#readOnly.get(sandbox) ?? new Set();
    this.#readOnly.set(sandbox, readOnly);
    // The stamps are from before the work, so that what is installed meanwhile is not taken for done.
    const due = folders
      .filter((folder) => !this.unbroken.has(folder))
      .map((folder) => ({ folder, stamp: installStampOf(folder) }))
      .filter(({ folder, stamp }) => this.#stamps.get(folder) !== stamp && !readOnly.has(folder + stamp));
    if (due.length === 0) return true;

    const job = { roots: this.#roots, folders: due.map(({ folder }) => folder), skipped: folders };
    const reports = await this.#run(sandbox, job);
    const known = this.unbroken.size;
    for (const { folder, stamp } of due) {
      const report = reports.get(folder);
      if (report?.type === 'done') this.#stamps.set(folder, stamp);
      else if (report?.type === 'read-only') readOnly.add(folder + stamp);
      else {
        this.unbroken.add(folder);
        const cause = report?.type === 'failed' ? oneLine(String(report.cause), 200) : 'the copying was stopped';
        const problem = `${folder} is read-only in the sandbox, because its hard links to a package cache could not be replaced with copies (${cause})`;
        const remedy = "install it again with UV_LINK_MODE=copy or pnpm's --package-import-method=copy";
        this.#ctx.emit(warning(`${problem}. To change it there, ${remedy}.`));
      }
    }
    const stamps = [...this.#stamps].filter(([folder]) => existsSync(folder));
    // A record that is cut short is not read, and the folders are only searched again.
    writeFileSync(this.#record, JSON.stringify(Object.fromEntries(stamps)));
    return this.unbroken.size === known;
  }

  /** The last report on each folder. */
  async #run(sandbox: SupervisorClient, job: LinkJob): Promise<Map<string, LinkReport>> {
    const reports = new Map<string, LinkReport>();
    const output = new PassThrough();
    const lines = createInterface({ input: output }).on('line', (line) => {
      const parsed = parseJson(line);
      if (!isTable(parsed)) return;
      const report = parsed as LinkReport;
      reports.set(report.folder, report);
      if (report.type !== 'copying' || (report.files < MANY.files && report.bytes < MANY.bytes)) return;
      const why = 'so that no command can change your package cache through a hard link';
      this.#ctx.emit(notice(`Copying ${formatBytes(report.bytes)} in ${report.folder}, once, ${why}.`));
    });
    const onOutput = (data: Buffer) => void (output.writable && output.write(data));
    const started = sandbox.spawn({ argv: [process.execPath, BREAK_LINKS], onOutput }, '/');
    started.write(JSON.stringify(job));
    started.endInput();
    const { signal } = this.#ctx;
    using _listening = addAbortListener(signal, () => void started.kill());
    await started.exited;
    output.end();
    await once(lines, 'close');
    signal.throwIfAborted();
    return reports;
  }
}
