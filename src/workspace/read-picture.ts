import { posix } from 'node:path';
import { type Context, CurrentRun, HeddleError } from '../kernel/index.ts';
import { isInside } from '../lib/paths.ts';
import { MAX_PICTURE_BYTES, readPictureFile } from '../lib/pictures/formats.ts';
import { Runner } from './runner.ts';
import { rootsOf, Workspace } from './workspace.ts';

const TMP = '/tmp';

/** A process in the sandbox reads it, so a link leads only where a command could go. */
async function readInSandbox(path: string, runner: Runner): Promise<Buffer> {
  const chunks: Buffer[] = [];
  const reading = await runner.spawn({
    argv: ['sh', '-c', 'test -f "$1" && exec head -c "$2" "$1"', 'sh', path, String(MAX_PICTURE_BYTES + 1)],
    onOutput: (data, stream) => void (stream === 'stdout' && chunks.push(data)),
  });
  if ((await reading.exited) === 0) return Buffer.concat(chunks);
  throw new HeddleError('not_found', `${path} is outside the workspace, and is no file in the /tmp that commands see.`);
}

/** The bytes of a picture's file: in the workspace, or in the /tmp of a run's sandbox, where commands leave screenshots. */
export async function readPicture(path: string, ctx: Context): Promise<{ bytes: Buffer; shown: string }> {
  const named = posix.normalize(path);
  const isInTmp = named.startsWith(`${TMP}/`) && !rootsOf(ctx.place).some((root) => isInside(root, named));
  if (isInTmp && !named.includes('\0') && ctx.bound(CurrentRun)) {
    const runner = await ctx.require(Runner);
    if (runner.kind !== 'host' && !(await runner.problem({ start: true })))
      return { bytes: await readInSandbox(named, runner), shown: named };
  }
  const workspace = await ctx.require(Workspace);
  const real = workspace.resolve(path, 'read');
  const shown = workspace.display(real);
  return { bytes: await readPictureFile(real, shown), shown };
}
