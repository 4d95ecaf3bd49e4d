import { hash } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { mkdir, rename, rm, statfs } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Locks, notice } from '../../contracts/index.ts';
import { type Context, HeddleError, messageOf, seekConsent, toFailure } from '../../kernel/index.ts';
import { formatBytes } from '../../text/format.ts';
import { cachedFile, type Source } from './cache.ts';
import { describeModel } from './convert/description.ts';
import { convertToGguf, readLlamaFolder } from './convert/index.ts';
import { bytesPresent, download } from './download.ts';
import { findOffer, type Offer } from './hub.ts';
import { findRuntime, installRuntime, RUNTIME_BYTES } from './runtime.ts';

export interface Weights {
  readonly name: string;
  readonly path: string;
}

/** The size of a converted model, as a share of its 16-bit original. */
const CONVERTED_SHARE = 0.54;

const sum = (numbers: readonly number[]) => numbers.reduce((total, number) => total + number, 0);

function progress(ctx: Context, label: string, totalBytes: number): (doneBytes: number) => void {
  let shownAt = 0;
  return (doneBytes) => {
    if (doneBytes < totalBytes && Date.now() - shownAt < 200) return;
    shownAt = Date.now();
    ctx.emit({ type: 'progress', label, doneBytes, totalBytes });
  };
}

async function checkSpace(ctx: Context, needed: number): Promise<void> {
  await mkdir(join(ctx.home, 'models'), { recursive: true, mode: 0o700 });
  const { bavail, bsize } = await statfs(join(ctx.home, 'models'));
  if (bavail * bsize >= needed) return;
  const problem = `The local model needs ${formatBytes(needed)} in ${ctx.home}, and ${formatBytes(bavail * bsize)} is free`;
  throw new HeddleError('not_ready', `${problem}. Make room, or set HEDDLE_HOME to a folder on another disk.`);
}

/** States the size, checks the disk, asks if there is anyone to ask, then installs the runtime if it is missing. */
async function begin(ctx: Context, model?: { repo: string; bytes: number; disk: number }): Promise<void> {
  const needsRuntime = !(await findRuntime(ctx));
  const items = [
    model && `${model.repo} (${formatBytes(model.bytes)})`,
    needsRuntime && `the llama.cpp runtime (${formatBytes(RUNTIME_BYTES)})`,
  ];
  const what = items.filter(Boolean).join(' and ');
  if (!what) return;
  await checkSpace(ctx, (model?.disk ?? 0) + (needsRuntime ? RUNTIME_BYTES : 0));
  if (ctx.approve) {
    const summary = `Download ${what} into ${ctx.home}.`;
    const refusal = await seekConsent(ctx, {
      command: 'download',
      input: { model: model?.repo },
      permissions: ['network'],
      summary,
    });
    if (refusal)
      throw new HeddleError(
        refusal.code,
        "Nothing was downloaded. To use another model, set a provider's key or pass --model.",
      );
  }
  ctx.emit(
    notice(`Fetching ${what} into ${ctx.home}. This happens once, and goes on from where it stopped if interrupted.`),
  );
  if (needsRuntime) await installRuntime(ctx);
}

async function convert(ctx: Context, folder: string, target: string): Promise<void> {
  const model = await readLlamaFolder(folder);
  await convertToGguf(model, target, { signal: ctx.signal, onBytes: progress(ctx, 'Converting', model.bytes) });
}

async function fetchOffer(ctx: Context, { repo, format, files }: Offer): Promise<string> {
  const target = cachedFile(ctx.home, repo);
  const folder = `${target}.download`;
  const total = sum(files.map(({ size }) => size));
  const bytes = total - sum(files.map((file) => bytesPresent(join(folder, file.path), file)));
  await begin(ctx, { repo, bytes, disk: bytes + (format === 'gguf' ? 0 : total * CONVERTED_SHARE) });

  await mkdir(folder, { recursive: true, mode: 0o700 });
  const report = progress(ctx, 'Downloading', total);
  let before = 0;
  for (const file of files) {
    // The small files come first, and tell whether the large one is worth fetching.
    if (file.path === 'model.safetensors') await describeModel(folder);
    await download(ctx, repo, file, join(folder, file.path), (done) => report(before + done));
    before += file.size;
  }
  if (format === 'gguf') await rename(join(folder, files[0]?.path ?? ''), target);
  else await convert(ctx, folder, target);
  await rm(folder, { recursive: true });
  return target;
}

async function fetchFirst(ctx: Context, repos: readonly string[]): Promise<Weights> {
  const refusals: string[] = [];
  for (const repo of repos) {
    // Another process may have fetched it while this one waited for the lock.
    if (existsSync(cachedFile(ctx.home, repo))) return { name: repo, path: cachedFile(ctx.home, repo) };
    const offer = await findOffer(ctx, repo);
    try {
      if (typeof offer === 'string') throw new HeddleError('model_unavailable', `${repo} cannot be fetched: ${offer}.`);
      return { name: repo, path: await fetchOffer(ctx, offer) };
    } catch (error) {
      if (toFailure(error).code !== 'model_unavailable') throw error;
      refusals.push(messageOf(error));
      if (repo !== repos.at(-1)) ctx.emit(notice(`${messageOf(error)} Trying the next model.`));
    }
  }
  throw new HeddleError('not_ready', `${refusals.at(-1)} Name another model with --model.`);
}

async function convertFolder(ctx: Context, folder: string): Promise<string> {
  const { size = 0, mtimeMs } = statSync(join(folder, 'model.safetensors'), { throwIfNoEntry: false }) ?? {};
  const target = cachedFile(ctx.home, `converted/${hash('sha256', `${folder} ${size} ${mtimeMs}`).slice(0, 16)}`);
  if (existsSync(target)) return target;
  await checkSpace(ctx, size * CONVERTED_SHARE);
  await mkdir(dirname(target), { recursive: true });
  await convert(ctx, folder, target);
  return target;
}

/** Gets the weights and the runtime onto the disk. */
export async function obtain(ctx: Context, source: Source): Promise<Weights> {
  if (source.kind === 'file') {
    await begin(ctx);
    return source;
  }
  const onWait = () => ctx.emit(notice('Another Heddle is fetching a local model. Waiting for it.'));
  using _lock = await (await ctx.require(Locks)).acquire('models', { signal: ctx.signal, onWait });
  if (source.kind === 'hub') return await fetchFirst(ctx, source.repos);
  const path = await convertFolder(ctx, source.path);
  await begin(ctx);
  return { name: source.name, path };
}
