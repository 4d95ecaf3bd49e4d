import { isUtf8 } from 'node:buffer';
import { isDeepStrictEqual } from 'node:util';
import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { type Context, CurrentRun, currentSecrets, Output, type Picture, seesPictures, showPicture } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { formatBytes } from '../../../lib/format.ts';
import { parseJson } from '../../../lib/json.ts';
import { formatOf } from '../../../lib/pictures/formats.ts';
import { untrusted } from '../../../lib/untrusted.ts';
import { keptOutputs, outputRoom } from './mcp-output.ts';

// A tool's result, as the text that a model or a person reads.

export interface Result {
  /** All that the server said. In a run, a long text has only its ends. */
  readonly text: string;
  /** The server's own blocks and structured content, outside a run. */
  readonly content?: readonly ContentBlock[];
  readonly structuredContent?: unknown;
  /** Heddle's own words on how to see the rest. */
  readonly notes?: readonly string[];
}

interface Origin {
  readonly tool: string;
  readonly source: string;
}

const MAX_PICTURES = 8;
const MAX_PICTURE_BYTES = 10_000_000;

const label = (...parts: (string | undefined)[]) =>
  parts.flatMap((part) => (part ? oneLine(part, 300) : [])).join(', ');

/** A block in words. Its pictures, known by their content and not by what the server calls them, go to `pictures`. */
function wordsFor(block: ContentBlock, pictures: Picture[]): string {
  function binary(kind: string, data: string, type: string | undefined, uri?: string): string {
    const bytes = Buffer.from(data, 'base64');
    const mediaType = formatOf(bytes)?.mediaType;
    if (mediaType && bytes.length <= MAX_PICTURE_BYTES && pictures.length < MAX_PICTURES) {
      return `[Image ${pictures.push({ mediaType, bytes })}: ${label(uri, mediaType, formatBytes(bytes.length))}]`;
    }
    const text = /^text\/|json|xml/.test(type ?? '') && isUtf8(bytes) ? `\n${bytes.toString()}` : '';
    return `[${kind}${text ? '' : ', not shown'}: ${label(uri, type, formatBytes(bytes.length))}]${text}`;
  }

  if (block.type === 'text') return block.text;
  if (block.type === 'image') return binary('Image', block.data, block.mimeType);
  if (block.type === 'audio') return binary('Audio', block.data, block.mimeType);
  if (block.type === 'resource_link')
    return `[Link: ${label(block.uri, block.name, block.mimeType, block.description)}]`;
  const { resource } = block;
  return 'text' in resource
    ? `[Resource: ${label(resource.uri, resource.mimeType)}]\n${resource.text}`
    : binary('Resource', resource.blob, resource.mimeType, resource.uri);
}

/** Most servers give their structured content as text too, or wrap their text in it. */
function repeats(structured: unknown, texts: readonly string[], content: readonly ContentBlock[]): boolean {
  const [only, ...others] = Object.values(structured ?? {});
  if (others.length === 0 && (texts.includes(only as string) || isDeepStrictEqual(only, content))) return true;
  return texts.some((text) => isDeepStrictEqual(parseJson(text), structured));
}

export async function readResult(answer: CallToolResult, { tool, source }: Origin, ctx: Context): Promise<Result> {
  const { content = [], structuredContent } = answer;
  const secrets = await currentSecrets(ctx);
  const pictures: Picture[] = [];
  const texts = content.map((block) => wordsFor(block, pictures));
  if (structuredContent !== undefined && !repeats(structuredContent, texts, content))
    texts.push(JSON.stringify(structuredContent));
  if (!ctx.bound(CurrentRun)) return secrets.hideKeys({ text: texts.join('\n'), content, structuredContent });
  // Before any cut, which could fall inside a secret.
  const text = secrets.hide(texts.join('\n'));

  const kept = await ctx.require(keptOutputs);
  const notes: string[] = [];
  for (const [index, picture] of pictures.entries()) {
    try {
      await showPicture(picture, `Image ${index + 1} from ${tool}`, ctx);
    } catch (error) {
      notes.push(messageOf(error));
      continue;
    }
    if (await seesPictures(ctx)) continue;
    const id = kept.add({ source, picture }, ctx);
    notes.push(`To ask about image ${index + 1}, call mcp_output with id ${id} and a question.`);
  }
  const room = Math.max(200, outputRoom(ctx) - notes.join().length);
  if (Buffer.byteLength(text) <= room) return { text, notes };
  const output = new Output(ctx.home);
  output.add(Buffer.from(text));
  return { text: output.bothEnds(0, room, `mcp_output with id ${kept.add({ source, output }, ctx)}`), notes };
}

export const forModel = ({ text, notes = [] }: Result, source: string): string =>
  [text ? untrusted(source, text) : 'The result is empty.', ...notes].join('\n');
