import { type Context, defineCommand, failed, produced, runSecrets, secretsFrom } from 'heddle/pack';
import * as z from 'zod';
import { BOM } from '../../../lib/decode.ts';
import { formatBytes } from '../../../lib/format.ts';
import { lineEndOf } from '../../../lib/line-ends.ts';
import { hasMarker } from '../../../lib/secrets/marker.ts';
import { hasWorkspace, locate, type WorkspaceFile } from '../tool.ts';
import { checkedEncoding, encodeArgument, encodingInput } from './encoding.ts';
import { type SideEffects, save, showSideEffects } from './save.ts';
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

export interface Result extends SideEffects {
  readonly path: string;
  readonly bytes: number;
  readonly created: boolean;
  /** Set if the call chose it, which may have converted the file. */
  readonly encoding?: string;
}

const show = (result: Result) =>
  `${result.created ? 'Created' : 'Replaced'} ${result.path} (${formatBytes(result.bytes)}${result.encoding ? ` in ${result.encoding}` : ''}).${showSideEffects(result)}`;

export const writeFile = defineCommand({
  name: 'write_file',
  description: 'Create a text file, or replace all of one.',
  permissions: ['write'],
  surfaces: ['model'],
  available: hasWorkspace,
  input: () => z.strictObject({ path: z.string().min(1), content: z.string(), encoding: encodingInput() }),
  paths: ({ path }) => [path],
  async run({ path, content: written, encoding: named }, ctx) {
    const given = await checkedEncoding(named);
    const file = await locate(ctx, path, 'write');
    const old = statIfPresent(file.real) && (await loadTextFile(file, given));
    const { text: content, dropped } = await withSecrets(written, old?.text ?? '', file, ctx);
    const encoding = given ?? old?.encoding ?? 'utf-8';
    const text = old ? inStyleOf(old, content, encoding) : content;
    const bytes = await encodeArgument('content', text, { ...file, encoding, isGuessed: old?.isGuessed });
    if (bytes.length > MAX_FILE_BYTES)
      return failed('too_large', `The content is over the limit of ${formatBytes(MAX_FILE_BYTES)}.`);
    if (old && !old.bytes.equals(bytes)) await refuseIfStale(ctx, old);
    const effects = await save(ctx, file, { before: old?.bytes, after: bytes, encoding, dropped });
    noteWrite(ctx, file.real, bytes);
    return produced<Result>({
      path: file.shown,
      bytes: bytes.length,
      created: !old,
      ...(given && { encoding }),
      ...effects,
    });
  },
  observe: show,
  render: show,
  cli: { positional: ['path'], stdin: 'content' },
});
