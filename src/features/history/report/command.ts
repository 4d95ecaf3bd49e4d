import { closeSync, mkdirSync, openSync, readSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  type Cleanup,
  type Context,
  defineCommand,
  HeddleError,
  isRemote,
  picturesFolder,
  produced,
  runName,
} from 'heddle/pack';
import * as z from 'zod';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { destinationOf, replaceFile } from '../../../lib/write-file.ts';
import { OPENING } from './html.ts';

const STDOUT = '-';

/** A server's client gets the page itself, and has no file written. */
const isReturned = (out: string | undefined, ctx: Context) => out === STDOUT || isRemote(ctx.caller);

type Report = { runId: string; file: string } | { runId: string; html: string };

const keptAt = (runId: string, ctx: Context) => join(ctx.home, 'reports', `${runId}.html`);

/** With them go the pictures that their calls kept. */
export const removeReports: Required<Cleanup>['session'] = async ({ runs }, ctx) => {
  for (const { id } of runs)
    for (const path of [keptAt(id, ctx), picturesFolder(id, ctx)]) rmSync(path, { recursive: true, force: true });
};

function isReport(file: string): boolean {
  const expected = Buffer.from(String(OPENING));
  const start = Buffer.alloc(expected.length);
  const descriptor = openSync(file, 'r');
  try {
    readSync(descriptor, start);
    return start.equals(expected);
  } finally {
    closeSync(descriptor);
  }
}

/** The real path of the file that `out` names, if there is one and it is not an earlier report. */
function wouldReplace(out: string, ctx: Context): string | undefined {
  const { file, exists } = destinationOf(out, ctx);
  return exists && !isReport(file) ? file : undefined;
}

/** Writes the page whole or not at all, and gives its path. */
function save({ runId, html, out }: { runId: string; html: string; out?: string }, ctx: Context): string {
  const file = out ? destinationOf(out, ctx).file : keptAt(runId, ctx);
  try {
    mkdirSync(dirname(file), { recursive: true, mode: out ? 0o777 : 0o700 });
    replaceFile(file, Buffer.from(html), { mode: 0o600, keepLinks: false });
    return file;
  } catch (error) {
    const cause = systemCode(error) ?? messageOf(error);
    throw new HeddleError('write_failed', `${file} could not be written (${cause}). Name another place with --out.`);
  }
}

export const runsReport = defineCommand({
  name: 'runs report',
  description: "Write a run's receipt, timeline and diff as one self-contained HTML page.",
  permissions: ['read'],
  async permissionsFor({ out }, ctx) {
    if (isReturned(out, ctx)) return [];
    const file = out && wouldReplace(out, ctx);
    if (!file) return ['write'];
    const why = `${file} is not an earlier report, and would be replaced.`;
    return { permissions: ['write', 'overwrite'], ask: ['overwrite'], why };
  },
  surfaces: ['cli', 'http'],
  input: () =>
    z.strictObject({
      run: runName.default('last'),
      out: z.string().min(1).optional().meta({
        description: 'Where to write the page, or "-" to print it. By default it goes under HEDDLE_HOME',
        valueName: 'file',
        cliOnly: true,
      }),
    }),
  async run({ run: name, out }, ctx) {
    const { gatherFacts } = await import('./facts.ts');
    const { page } = await import('./page.ts');
    const facts = await gatherFacts(name, ctx);
    const [runId, html] = [facts.run.id, page(facts)];
    if (isReturned(out, ctx)) return produced<Report>({ runId, html });
    return produced<Report>({ runId, file: save({ runId, html, out }, ctx) });
  },
  render: (report) => ('html' in report ? report.html : report.file),
  cli: { positional: ['run'] },
});
