import { fileURLToPath } from 'node:url';
import type { ContentBlock } from '@agentclientprotocol/sdk';
import { HeddleError } from '../../kernel/index.ts';
import { formatCount } from '../../lib/format.ts';
import { toLineFeeds } from '../../lib/line-ends.ts';
import { attachedText } from '../../lib/piped.ts';
import type { PastedPictures } from './pasted-pictures.ts';

const MAX_CHARACTERS = 1_000_000;

/** A local file by its path, which the tools take. A fragment says which lines were selected. */
function nameOf(uri: string): string {
  try {
    return fileURLToPath(uri) + new URL(uri).hash;
  } catch {
    return uri;
  }
}

function wordsOf(block: ContentBlock, pasted: PastedPictures): string {
  if (block.type === 'text') return block.text;
  if (block.type === 'image') return pasted.save(block.data);
  if (block.type === 'resource_link') return nameOf(block.uri);
  if (block.type === 'resource' && ('text' in block.resource || block.resource.uri.startsWith('file:')))
    return nameOf(block.resource.uri);
  if (block.type === 'resource' && 'blob' in block.resource && block.resource.mimeType?.startsWith('image/'))
    return pasted.save(block.resource.blob);
  const what = block.type === 'resource' ? 'binary data' : 'audio';
  throw new HeddleError('invalid_input', `A message cannot hold ${what}. Save it in the workspace, and name the file.`);
}

/** What the person wrote, with each attachment's name in its place, and the goal: that, and then the attachments. */
export function readPrompt(blocks: readonly ContentBlock[], pasted: PastedPictures): { line: string; goal: string } {
  const line = blocks
    .map((block) => wordsOf(block, pasted))
    .reduce((all, next) => all + (/\S/.test(all.slice(-1)) && /^\S/.test(next) ? ' ' : '') + next, '')
    .trim();
  const attached = blocks.flatMap((block) =>
    block.type === 'resource' && 'text' in block.resource
      ? { name: nameOf(block.resource.uri), text: toLineFeeds(block.resource.text.replace(/^\uFEFF/, '')) }
      : [],
  );
  const goal = line + attachedText(attached);
  if (!goal) throw new HeddleError('invalid_input', 'The message is empty. Say what to do.');
  if (goal.length > MAX_CHARACTERS)
    throw new HeddleError(
      'invalid_input',
      `With its attachments the message has ${formatCount(goal.length)} characters, and the limit is ${formatCount(MAX_CHARACTERS)}. Name a large file by its path, and Heddle will read what it needs.`,
    );
  return { line, goal };
}
