import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, readSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Cleanup, type Context, HeddleError } from 'heddle/pack';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { destinationOf } from '../../../lib/write-file.ts';
import { OPENING } from './page.ts';

const keptAt = (runId: string, ctx: Context) => join(ctx.home, 'reports', `${runId}.html`);

export const forget: Required<Cleanup>['session'] = async ({ runs }, ctx) => {
  for (const { id } of runs) rmSync(keptAt(id, ctx), { force: true });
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
export function wouldReplace(out: string, ctx: Context): string | undefined {
  const { file, exists } = destinationOf(out, ctx);
  return exists && !isReport(file) ? file : undefined;
}

/** Writes the page whole or not at all, and gives its path. */
export function save({ runId, html, out }: { runId: string; html: string; out?: string }, ctx: Context): string {
  const file = out ? destinationOf(out, ctx).file : keptAt(runId, ctx);
  const draft = join(dirname(file), `.heddle-${randomUUID()}`);
  try {
    mkdirSync(dirname(file), { recursive: true, mode: out ? 0o777 : 0o700 });
    try {
      writeFileSync(draft, html, { flag: 'wx', mode: 0o600 });
      renameSync(draft, file);
    } finally {
      rmSync(draft, { force: true });
    }
    return file;
  } catch (error) {
    const cause = systemCode(error) ?? messageOf(error);
    throw new HeddleError('write_failed', `${file} could not be written (${cause}). Name another place with --out.`);
  }
}
