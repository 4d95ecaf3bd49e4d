// What `ask` gives, and how it is shown.
import type { Citation, RunResult } from 'heddle/pack';
import { formatCount, indent, plural } from '../../../lib/format.ts';
import { listCitations } from '../cite/format.ts';

/** The files that an answer could not take into account. */
export interface Unread {
  readonly unreadable: number;
  readonly partlyRead: number;
  readonly notIndexed: number;
  /** Changed or deleted since they were indexed, where the index could not be brought up to date. */
  readonly changed: number;
}

export interface Reply {
  /** With a mark such as [1] or [unsupported] after each statement. */
  readonly answer: string;
  /** Whether any statement has a citation that passed its check. */
  readonly answered: boolean;
  readonly citations: readonly Citation[];
  /** Whether the model was given all of the text, not only the passages that a search found. */
  readonly readWhole: boolean;
  /** Something is unanswered, and the answer names figures that no model saw. */
  readonly hasUnseenFigures?: boolean;
}

export type DocumentReply = { readonly source: string } & (Reply | { readonly error: string });

export type AskResult = { readonly model: string; readonly unread: Unread; readonly usage: RunResult['usage'] } & (
  | Reply
  /** `remaining` counts the documents that have no answer yet. */
  | { readonly documents: readonly DocumentReply[]; readonly remaining: number; readonly stopped: string | null }
);

function describeUnread({ unreadable, partlyRead, notIndexed, changed }: Unread): string {
  const files = (count: number, what: string) => count > 0 && `${plural(count, 'file')} ${what}`;
  const parts = [
    files(unreadable, 'could not be read'),
    files(partlyRead, 'could be read only in part'),
    files(notIndexed, `${notIndexed === 1 ? 'is' : 'are'} not indexed yet`),
    files(changed, `${changed === 1 ? 'has' : 'have'} changed or gone since indexing`),
  ].filter(Boolean);
  const advice = notIndexed + changed > 0 ? 'Run "heddle index".' : 'See "heddle sources list --problems".';
  return parts.length > 0 ? `${parts.join('; ')}. ${advice}` : '';
}

const paragraphs = (parts: readonly (string | false)[]) => parts.filter(Boolean).join('\n\n');

/** Nothing, for a document that does not answer and has no figure that might. */
export function describeDocument(reply: DocumentReply): string {
  if ('error' in reply) return `${reply.source}\n${indent(`Not answered: ${reply.error}`)}\n\n`;
  if (reply.citations.length === 0 && !reply.hasUnseenFigures) return '';
  return `${reply.source}\n${indent([reply.answer, listCitations(reply.citations)].filter(Boolean).join('\n'))}\n\n`;
}

export function renderAnswer(result: AskResult): string {
  const unread = describeUnread(result.unread);
  if ('answer' in result) {
    const allRead = !result.answered && 'No file was unreadable or waiting to be indexed.';
    return paragraphs([result.answer, listCitations(result.citations), unread || allRead]);
  }
  const { documents, remaining, stopped } = result;
  const asked = documents.filter((reply) => 'answer' in reply);
  const answering = formatCount(asked.filter(({ answered }) => answered).length);
  const rest = `${stopped ? `${stopped} ` : ''}Run the same command again for the other ${plural(remaining, 'document')}.`;
  const summary = `Of ${plural(asked.length, 'document')} asked, ${answering} answered the question.`;
  return documents.map(describeDocument).join('') + paragraphs([summary, remaining > 0 && rest, unread]);
}
