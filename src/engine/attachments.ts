import { readFile, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { type Context, frontEndOf, HeddleError, messageOf } from '../kernel/index.ts';
import { decodeText } from '../lib/decode.ts';
import { placeName } from '../lib/document-place.ts';
import { systemCode } from '../lib/errors.ts';
import { formatBytes, formatCount } from '../lib/format.ts';
import { displayPath, expandHome, realPath } from '../lib/paths.ts';
import { formatOf, isPictureName, MAX_PICTURE_BYTES } from '../lib/pictures/formats.ts';
import { attachedText } from '../lib/piped.ts';
import { contentKey, digestOf } from '../lib/seen-files.ts';
import { type Attached, isRemote, notice, warning } from '../protocol/index.ts';
import { Readers } from '../workspace/readers.ts';
import { currentSecrets } from '../workspace/secrets/secrets.ts';
import { Workspace } from '../workspace/workspace.ts';
import { MAX_PER_MESSAGE } from './pictures/limits.ts';
import type { Prepared } from './pictures/prepare.ts';
import { storeShown } from './pictures/store.ts';

// The files that come with a person's message: those given with --attach, and those that the message names.

const MAX_CHARACTERS = 500_000;
/** A file that is only named is attached while it is cheap. The model can read a larger one in parts. */
const MENTIONED = { maxBytes: 32_000, maxCharacters: 64_000 };

interface File {
  readonly real: string;
  readonly shown: string;
}

type Loaded = File & { readonly picture?: Prepared; readonly text?: string; readonly digest?: string };

export interface Attachments {
  readonly files: readonly Loaded[];
  /** Why a picture that the message names was left out. */
  readonly problems: readonly string[];
  /** What follows the person's words, or an empty text. */
  readonly text: string;
}

const lengthOf = (files: readonly Loaded[]) => files.reduce((all, { text = '' }) => all + text.length, 0);

async function locate(path: string, isConfined: boolean, ctx: Context): Promise<File> {
  const { workspace } = ctx.place;
  const real = isConfined
    ? (await ctx.require(Workspace)).resolve(path, 'read')
    : realPath(resolve(ctx.cwd, expandHome(path)));
  return { real, shown: workspace === null ? real : displayPath(workspace, real) };
}

async function bytesOf({ real, shown }: File, maxBytes: number): Promise<Buffer> {
  const unreadable = (error: unknown): never => {
    const code = systemCode(error);
    const problem = code === 'ENOENT' || code === 'ENOTDIR' ? 'does not exist' : `cannot be read (${code})`;
    throw new HeddleError('not_found', `${shown} ${problem}, so it cannot be attached.`);
  };
  const stats = await stat(real).catch(unreadable);
  if (!stats.isFile()) throw new HeddleError('not_a_file', `${shown} is not a regular file. Attach files one by one.`);
  if (stats.size <= maxBytes) return readFile(real).catch(unreadable);
  const problem = `${shown} is ${formatBytes(stats.size)}, over the limit of ${formatBytes(maxBytes)} for an attachment`;
  throw new HeddleError('too_large', `${problem}. Make a smaller copy.`);
}

async function documentText({ real, shown }: File, bytes: Buffer, ctx: Context): Promise<string | undefined> {
  const [readers, name] = [await ctx.require(Readers), basename(real)];
  if (!readers.isPacked(name)) return undefined;
  const { blocks, gaps } = await readers.read({ name, bytes }, ctx.signal).catch((error: unknown) => {
    throw error instanceof HeddleError ? new HeddleError(error.code, `${shown}: ${error.message}`) : error;
  });
  const places = blocks.map(placeName).map((place) => place && `[${place}]\n`);
  const texts = blocks.map(({ text }, at) => (places[at] === places[at - 1] ? '' : places[at]) + text);
  return [...texts, ...(gaps ? [`[Not shown: ${gaps}.]`] : [])].join('\n\n');
}

async function load(file: File, maxBytes: number, ctx: Context): Promise<Loaded> {
  const { real, shown } = file;
  const bytes = await bytesOf(file, maxBytes);
  if (formatOf(bytes) || isPictureName(real))
    return { ...file, picture: await (await import('./pictures/prepare.ts')).preparePicture(bytes, shown) };
  const document = await documentText(file, bytes, ctx);
  const text = document ?? (await decodeText(bytes));
  if (text === undefined) {
    const kinds = 'text, a document, or a PNG, JPEG, GIF or WebP picture';
    throw new HeddleError('binary', `${shown} is a binary file, so it cannot be attached. Attach ${kinds}.`);
  }
  const hidden = (await currentSecrets(ctx, [real])).hide(text, real);
  return { ...file, text: hidden, digest: document === undefined ? digestOf(bytes) : undefined };
}

function checkRoom(files: readonly Loaded[], maxCharacters: number): void {
  const last = files.at(-1);
  if (files.filter(({ picture }) => picture).length > MAX_PER_MESSAGE)
    throw new HeddleError('too_large', `A message takes ${MAX_PER_MESSAGE} pictures, and ${last?.shown} is one more.`);
  if (!last?.text || lengthOf(files) <= maxCharacters) return;
  const problem = `With ${last.shown}, the attachments have over ${formatCount(maxCharacters)} characters`;
  throw new HeddleError('too_large', `${problem}. Put it in the workspace and name it, and it is read in parts.`);
}

/** Reads the files that were `given`, which must all be usable, and those that a person's `words` name, as far as they are. */
export async function loadAttachments(given: readonly string[], words: string, ctx: Context): Promise<Attachments> {
  const files: Loaded[] = [];
  const problems: string[] = [];
  async function add(file: File, { maxBytes = MAX_PICTURE_BYTES, maxCharacters = MAX_CHARACTERS } = {}) {
    if (files.some(({ real }) => real === file.real)) return;
    const loaded = await load(file, maxBytes, ctx);
    checkRoom([...files, loaded], maxCharacters);
    files.push(loaded);
  }
  for (const path of given) await add(await locate(path, isRemote(ctx.caller) || ctx.caller === 'model', ctx));
  for (const path of frontEndOf(ctx).inbox?.mentions?.(words) ?? []) {
    const isPicture = isPictureName(path);
    try {
      await add(await locate(path, !isPicture, ctx), isPicture ? {} : MENTIONED);
    } catch (error) {
      ctx.signal.throwIfAborted();
      if (isPicture) problems.push(`Not attached: ${messageOf(error)}`);
    }
  }
  const texts = files.flatMap(({ shown: name, text }) => (text === undefined ? [] : { name, text }));
  return { files, problems, text: attachedText(texts) };
}

/** Stores the pictures, tells the person what goes with their message, and gives what its event is to hold. */
export function keepAttachments({ files, problems }: Attachments, runId: string, ctx: Context): Attached {
  const names = files.map(({ shown, picture }) =>
    picture ? `${shown} (${picture.trueSize.width}×${picture.trueSize.height})` : shown,
  );
  if (names.length > 0) ctx.emit(notice(`Attached ${names.join(', ')}`));
  for (const problem of problems) ctx.emit(warning(problem));
  const pictures = files.flatMap(({ picture, shown }) => (picture ? storeShown(picture, shown, runId, ctx) : []));
  const seen = files.flatMap(({ real, digest }) => (digest ? [[contentKey(real), digest] as const] : []));
  return { ...(pictures.length > 0 && { pictures }), ...(seen.length > 0 && { memory: Object.fromEntries(seen) }) };
}
