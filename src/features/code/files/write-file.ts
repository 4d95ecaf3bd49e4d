import { type Context, defineCommand, failed, produced, Secrets, secretsFrom } from 'heddle/pack';
import * as z from 'zod';
import { BOM } from '../../../lib/decode.ts';
import { formatBytes } from '../../../lib/format.ts';
import { lineEndOf } from '../../../lib/line-ends.ts';
import { hasMarker } from '../../../lib/secrets/marker.ts';
import { writeAtomically } from '../../../lib/write-file.ts';
import { type Dropped, showDropped } from './dropped.ts';
import { checkedEncoding, encodeArgument, encodingInput } from './encoding.ts';
import { noteWrite, refuseIfUnseen } from './seen.ts';
import { fileTool, locate } from './shared.ts';
import { type Checked, checkSyntax, showSyntax } from './syntax.ts';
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
  file: { path: string; shown: string },
  ctx: Context,
): Promise<Dropped & { text: string }> {
  const isMarked = hasMarker(content);
  if (!isMarked && !old) return { text: content };
  const { Masked, toMasks } = await import('./masked.ts');
  const masked = new Masked(old, await (isMarked ? ctx.require(Secrets) : secretsFrom(ctx)), file);
  if (!isMarked) return { ...masked.restore('', []), text: content };
  // A person's text, or a file that is about the marker, means just what it says.
  if (!masked.hasSecrets && (ctx.caller === 'cli' || hasMarker(old))) return { text: content };
  const fresh = toMasks(content);
  return masked.restore(fresh, masked.valuesFor(fresh));
}

interface Result extends Checked, Dropped {
  readonly path: string;
  readonly bytes: number;
  readonly created: boolean;
  /** Set if the call chose it, which may have converted the file. */
  readonly encoding?: string;
}

const show = (result: Result) =>
  `${result.created ? 'Created' : 'Replaced'} ${result.path} (${formatBytes(result.bytes)}${result.encoding ? ` in ${result.encoding}` : ''}).${showDropped(result)}${showSyntax(result)}`;

export const writeFile = defineCommand({
  ...fileTool,
  name: 'write_file',
  description: 'Create a text file, or replace all of one.',
  permissions: ['write'],
  input: () => z.strictObject({ path: z.string().min(1), content: z.string(), encoding: encodingInput() }),
  paths: ({ path }) => [path],
  async run({ path, content: written, encoding: named }, ctx) {
    const given = await checkedEncoding(named);
    const { real, shown } = await locate(ctx, path, 'write');
    const old = statIfPresent(real) && (await loadTextFile(real, shown, given));
    const { text: content, dropped } = await withSecrets(written, old?.text ?? '', { path: real, shown }, ctx);
    const encoding = given ?? old?.encoding ?? 'utf-8';
    const text = old ? inStyleOf(old, content, encoding) : content;
    const bytes = await encodeArgument('content', text, { encoding, isGuessed: old?.isGuessed ?? false }, shown);
    if (bytes.length > MAX_FILE_BYTES) {
      return failed('too_large', `The content is over the limit of ${formatBytes(MAX_FILE_BYTES)}.`);
    }
    if (old && !old.bytes.equals(bytes)) await refuseIfUnseen(ctx, real, shown, old.bytes);
    await writeAtomically(real, shown, bytes);
    ctx.emit({ type: 'file.changed', path: shown });
    noteWrite(ctx, real, bytes);
    const checked = await checkSyntax(ctx, shown, old?.bytes, bytes, encoding);
    return produced<Result>({
      path: shown,
      bytes: bytes.length,
      created: !old,
      ...(given && { encoding }),
      ...(dropped && { dropped }),
      ...checked,
    });
  },
  observe: show,
  render: show,
  cli: { positional: ['path'], stdin: 'content' },
});
