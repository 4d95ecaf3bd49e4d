import { hash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { mkdir, rename, rm, statfs } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Context, HeddleError, messageOf, seekConsent, toFailure } from '../../kernel/index.ts';
import { formatBytes } from '../../lib/format.ts';
import { sum } from '../../lib/statistics.ts';
import { notice } from '../../protocol/index.ts';
import { machineLocks } from '../../store/locks.ts';
import { bytesPresent, download, findOffer, type Offer } from './hub.ts';
import type { Purpose } from './purposes.ts';
import { type Format, findRuntime, installRuntime, packagesOf, RUNTIMES } from './runtime.ts';
import { cachedWeights, findCached, type Source, type Weights } from './weights.ts';

// Puts a local model on the disk: asks for consent, installs its runtime, then downloads and converts it.

/** The size of a converted model, as a share of its 16-bit original. */
const CONVERTED_SHARE = 0.54;

const converter = () => import('./convert/index.ts');

function progress(ctx: Context, label: string): (doneBytes: number, totalBytes: number) => void {
  let shownAt = 0;
  return (doneBytes, totalBytes) => {
    if (doneBytes < totalBytes && Date.now() - shownAt < 200) return;
    shownAt = Date.now();
    ctx.emit({ type: 'progress', label, doneBytes, totalBytes });
  };
}

async function checkSpace(ctx: Context, { noun }: Purpose, needed: number): Promise<void> {
  await mkdir(join(ctx.home, 'models'), { recursive: true, mode: 0o700 });
  const { bavail, bsize } = await statfs(join(ctx.home, 'models'));
  if (bavail * bsize >= needed) return;
  const problem = `The local ${noun} needs ${formatBytes(needed)} in ${ctx.home}, and ${formatBytes(bavail * bsize)} is free`;
  throw new HeddleError('not_ready', `${problem}. Make room, or set HEDDLE_HOME to a folder on another disk.`);
}

/** States the size, checks the disk, asks if there is anyone to ask, then installs the runtime if it is missing. */
async function begin(
  ctx: Context,
  purpose: Purpose,
  format: Format,
  model?: { repo: string; bytes: number; disk: number },
): Promise<void> {
  const { title, bytes } = RUNTIMES[format];
  const packages = !(await findRuntime(ctx, format)) && packagesOf(format, purpose);
  const items = [
    model && `${purpose.kind === 'chat' ? '' : `the ${purpose.noun} `}${model.repo} (${formatBytes(model.bytes)})`,
    packages && `${title} (${formatBytes(bytes)})`,
  ];
  const what = items.filter(Boolean).join(' and ');
  if (!what) return;
  await checkSpace(ctx, purpose, (model?.disk ?? 0) + (packages ? bytes : 0));
  if (ctx.approve) {
    const summary = `Download ${what} into ${ctx.home}.`;
    const refusal = await seekConsent(ctx, {
      command: 'download',
      input: { model: model?.repo },
      permissions: ['network'],
      summary,
    });
    if (refusal) throw new HeddleError(refusal.code, `Nothing was downloaded. To do without, ${purpose.otherwise}.`);
  }
  ctx.emit(
    notice(`Fetching ${what} into ${ctx.home}. This happens once, and goes on from where it stopped if interrupted.`),
  );
  if (packages) await installRuntime(ctx, format, packages);
}

async function convert(ctx: Context, purpose: Purpose, folder: string, target: string): Promise<void> {
  const watch = { signal: ctx.signal, onBytes: progress(ctx, 'Converting') };
  await (await converter()).convert(folder, purpose, target, watch);
}

async function fetchOffer(ctx: Context, purpose: Purpose, { repo, format, files }: Offer): Promise<Weights> {
  const target = cachedWeights(ctx.home, repo, format === 'gguf' ? format : purpose.converted);
  const folder = `${target.path}.download`;
  const total = sum(files, ({ size }) => size);
  const bytes = total - sum(files, (file) => bytesPresent(join(folder, file.path), file));
  const disk = bytes + (format === 'gguf' ? 0 : total * CONVERTED_SHARE);
  await begin(ctx, purpose, target.format, { repo, bytes, disk });

  const report = progress(ctx, 'Downloading');
  let before = 0;
  for (const file of files) {
    // The small files come first, and tell whether the large one is worth fetching.
    if (file.path === 'model.safetensors') await (await converter()).plannerFor(folder, purpose);
    const path = join(folder, file.path);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    await download(ctx, repo, file, path, (done) => report(before + done, total));
    before += file.size;
  }
  if (format === 'gguf') await rename(join(folder, files[0]?.path ?? ''), target.path);
  else await convert(ctx, purpose, folder, target.path);
  await rm(folder, { recursive: true });
  return target;
}

async function fetchFirst(ctx: Context, purpose: Purpose, repos: readonly string[]): Promise<Weights> {
  const refusals: string[] = [];
  for (const repo of repos) {
    // Another process may have fetched it while this one waited for the lock.
    const cached = findCached(ctx.home, repo, purpose);
    if (cached) return cached;
    const offer = await findOffer(ctx, repo, purpose);
    try {
      if (typeof offer === 'string') throw new HeddleError('model_unavailable', `${repo} cannot be fetched: ${offer}.`);
      return await fetchOffer(ctx, purpose, offer);
    } catch (error) {
      if (toFailure(error).code !== 'model_unavailable') throw error;
      refusals.push(messageOf(error));
      if (repo !== repos.at(-1)) ctx.emit(notice(`${messageOf(error)} Trying the next model.`));
    }
  }
  throw new HeddleError('not_ready', `${refusals.at(-1)} To go on, ${purpose.otherwise}.`);
}

async function lock(ctx: Context): Promise<Disposable> {
  const onWait = () => ctx.emit(notice('Another Heddle is fetching a local model. Waiting for it.'));
  return (await ctx.require(machineLocks)).acquire('models', { signal: ctx.signal, onWait });
}

async function convertFolder(ctx: Context, purpose: Purpose, { name, path: folder, format }: Weights) {
  const { size = 0, mtimeMs } = statSync(join(folder, 'model.safetensors'), { throwIfNoEntry: false }) ?? {};
  const stamp = hash('sha256', `${folder} ${size} ${mtimeMs}`).slice(0, 16);
  const { path } = cachedWeights(ctx.home, `converted/${stamp}`, format);
  using _lock = existsSync(path) ? undefined : await lock(ctx);
  if (!existsSync(path)) {
    await checkSpace(ctx, purpose, size * CONVERTED_SHARE);
    await convert(ctx, purpose, folder, path);
  }
  // A folder that is trained further gives other vectors, which must not be mixed with the earlier ones.
  return { name: purpose.kind === 'embedder' ? `${name}@${stamp}` : name, path, format };
}

/** Gets the weights and the runtime onto the disk. */
export async function obtain(ctx: Context, source: Source, purpose: Purpose): Promise<Weights> {
  if (source.kind === 'hub') {
    using _lock = await lock(ctx);
    return await fetchFirst(ctx, purpose, source.repos);
  }
  const weights = source.kind === 'file' ? source : await convertFolder(ctx, purpose, source);
  await begin(ctx, purpose, weights.format);
  return weights;
}
