import { type Context, defineCommand, HeddleError, produced, runSecrets, secretsFrom } from 'heddle/pack';
import * as z from 'zod';
import { BOM } from '../../../lib/decode.ts';
import { formatBytes } from '../../../lib/format.ts';
import { lineEndOf } from '../../../lib/line-ends.ts';
import { hasMarker } from '../../../lib/secrets/marker.ts';
import { hasWorkspace, locate, type WorkspaceFile } from '../tool.ts';
import { checkedEncoding, encodeArgument, encodingInput } from './encoding.ts';
import { type Change, type Saved, type SideEffects, save, showDiagnostics, showSideEffects } from './save.ts';
import { noteWrite, refuseIfStale } from './stale-files.ts';
import { loadTextFile, MAX_FILE_BYTES, statIfPresent, type TextFile } from './text-file.ts';

/** New content, stored the way that the old file was. `read_file` hides those details from the model. */
function inStyleOf(old: TextFile, content: string, encoding: string): string {
  const ended = content.includes('\r') ? content : content.replaceAll('\n', lineEndOf(old.text) ?? '\n');
  return old.hasBom && encoding === old.encoding && !ended.startsWith(BOM) ? BOM + ended : ended;
}

/** Content with the values that this same file holds in the places of its markers, and the entries that lose theirs. */
async function withSecrets(
  content: string,
  old: string,
  file: WorkspaceFile,
  ctx: Context,
): Promise<{ text: string; dropped?: string[] }> {
  const isMarked = hasMarker(content);
  if (!isMarked && !old) return { text: content };
  const { Masked, toMasks } = await import('./masked-text.ts');
  const masked = new Masked(old, await (isMarked ? ctx.require(runSecrets) : secretsFrom(ctx)), file);
  if (!isMarked) return { ...masked.restore('', []), text: content };
  // A person's text, or a file that is about the marker, means just what it says.
  if (!masked.hasSecrets && (ctx.caller === 'cli' || hasMarker(old))) return { text: content };
  const fresh = toMasks(content);
  return masked.restore(fresh, masked.valuesFor(fresh));
}

/** A notebook may be written as the cells that `read_file` shows. */
async function asNotebook(content: string, old: TextFile | undefined, file: WorkspaceFile, ctx: Context) {
  if (!/\.ipynb$/i.test(file.real) || !(await import('../../../lib/notebook/view.ts')).startsWithCell(content))
    return undefined;
  const { view, jsonFor } = (await import('./notebook/edit.ts')).forRewriting(old?.text, file.shown);
  const { text, dropped } = await withSecrets(content, view, file, ctx);
  return { text: jsonFor(text), dropped };
}

/** The change that gives a file this content. An `old` that `isDrafted` is the same call's own work, and so not stale. */
export async function changeFor(
  ctx: Context,
  file: WorkspaceFile,
  written: string,
  { old, given, isDrafted }: { old?: TextFile; given?: string; isDrafted?: boolean },
): Promise<Change & { after: Buffer }> {
  const { text: content, dropped } =
    (await asNotebook(written, old, file, ctx)) ?? (await withSecrets(written, old?.text ?? '', file, ctx));
  const encoding = given ?? old?.encoding ?? 'utf-8';
  const text = old ? inStyleOf(old, content, encoding) : content;
  const after = await encodeArgument('content', text, { ...file, encoding, isGuessed: old?.isGuessed });
  if (after.length > MAX_FILE_BYTES)
    throw new HeddleError('too_large', `The content is over the limit of ${formatBytes(MAX_FILE_BYTES)}.`);
  if (old && !isDrafted && !old.bytes.equals(after)) await refuseIfStale(ctx, old);
  return { ...file, before: old?.bytes, after, encoding, dropped };
}

export interface Result extends SideEffects, Pick<Saved, 'diagnostics'> {
  readonly path: string;
  readonly bytes: number;
  readonly created: boolean;
  /** Set if the call chose it, which may have converted the file. */
  readonly encoding?: string;
}

const show = (result: Result) =>
  `${result.created ? 'Created' : 'Replaced'} ${result.path} (${formatBytes(result.bytes)}${result.encoding ? ` in ${result.encoding}` : ''}).${showSideEffects(result)}${showDiagnostics(result)}`;

export const writeFile = defineCommand({
  name: 'write_file',
  description: 'Create a text file, or replace all of one.',
  permissions: ['write'],
  surfaces: ['model'],
  available: hasWorkspace,
  input: () => z.strictObject({ path: z.string().min(1), content: z.string(), encoding: encodingInput() }),
  paths: ({ path }) => [path],
  async run({ path, content, encoding: named }, ctx) {
    const given = await checkedEncoding(named);
    const file = await locate(ctx, path, 'write');
    const old = statIfPresent(file.real) && (await loadTextFile(file, given));
    const change = await changeFor(ctx, file, content, { old, given });
    const { after: bytes, encoding } = change;
    const { effects, ...found } = await save(ctx, [change]);
    noteWrite(ctx, file.real, bytes);
    return produced<Result>({
      path: file.shown,
      bytes: bytes.length,
      created: !old,
      ...(given && { encoding }),
      ...effects[0],
      ...found,
    });
  },
  observe: show,
  render: show,
  cli: { positional: ['path'], stdin: 'content' },
});
