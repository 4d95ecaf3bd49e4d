import type { SessionUpdate } from '@agentclientprotocol/sdk';
import type { Editor } from './editor.ts';

type Voice = Extract<SessionUpdate['sessionUpdate'], `${'user_message' | 'agent_message' | 'agent_thought'}_chunk`>;

/** Code, a link, a box to tick, or else a bracket that may open a citation. Code that is still open runs to the end. */
const BRACKETS = /```[\s\S]*?(?:```|$)|`[^`\n]*(?:`|$)|\[[^\]\n]*\]\(|\[[ x]\]|(?<citation>\[)/g;

const FENCES = /(?<=^ *)`{3,}(?!.*`)/gm;

/** The start of a reply that no check of its citations will change. */
function settledPart(text: string): string {
  for (const { groups, index } of text.matchAll(BRACKETS)) if (groups?.citation) return text.slice(0, index).trimEnd();
  return text.trimEnd();
}

/**
 * The words of a session. An editor cannot take a chunk back, so a reply streams only as far as its first citation, and
 * the rest waits until it is known how it is to stand.
 */
export class Messages {
  readonly #editor: Editor;
  /** Whose message the next chunk would join. */
  #voice: Voice | undefined;
  #reply = '';
  #shown = '';
  /** The latest reply that was shown whole, and still stands. */
  #latest = '';
  /** These would have come in the middle of a reply. */
  #notes: string[] = [];

  constructor(editor: Editor) {
    this.#editor = editor;
  }

  get isReplying(): boolean {
    return this.#reply !== '';
  }

  /** Whether a reply is shown only in part, so that anything else would split it. */
  get isMidReply(): boolean {
    return this.#shown !== '' && this.#shown !== this.#reply.trimEnd();
  }

  /** Something else is shown, so the next words are a new message. */
  part(): void {
    this.#voice = undefined;
  }

  user(text: string): void {
    this.#latest = '';
    this.#send('user_message_chunk', text, true);
  }

  /** A new turn, whose message the editor has shown itself. */
  open(): void {
    this.#latest = '';
    this.part();
  }

  think(text: string): void {
    this.#send('agent_thought_chunk', text, false);
  }

  note(markdown: string): void {
    if (this.#shown) this.#notes.push(markdown);
    else this.#send('agent_message_chunk', markdown, true);
  }

  add(text: string): void {
    this.#reply = (this.#reply + text).trimStart();
    this.#showUpTo(settledPart(this.#reply));
  }

  /** The reply is whole, and may yet be rewritten. */
  hold(text: string): void {
    if (!this.#reply) this.#reply = text.trim();
  }

  /** Shows what is left of the reply, as it finally stands. */
  finish(final = this.#reply): void {
    const text = final.trim();
    if (!text.startsWith(this.#shown)) this.abandon('That was a draft. As it now stands:');
    this.#showUpTo(text);
    this.#latest = text || this.#latest;
    this.#close();
  }

  /** A run's answer may be its last reply, a rewriting of that, or an earlier one. */
  answer(text: string): void {
    if (this.#reply || text.trim() !== this.#latest) this.finish(text);
  }

  /** The reply does not stand. If any of it was shown, `why` is said. */
  abandon(why?: string): void {
    const wasShown = this.#shown !== '';
    if (wasShown && this.#reply.trimEnd() !== this.#shown) this.#send('agent_message_chunk', ' …', false);
    this.#latest = '';
    this.#close();
    if (wasShown && why) this.note(why);
  }

  #showUpTo(text: string): void {
    if (text.length <= this.#shown.length) return;
    this.#send('agent_message_chunk', text.slice(this.#shown.length), this.#shown === '');
    this.#shown = text;
  }

  #close(): void {
    // Left open, a block of code would swallow all that follows.
    const fence = this.#shown
      .match(FENCES)
      ?.reduce((open, next) => (!open ? next : next.length >= open.length ? '' : open), '');
    if (fence) this.#send('agent_message_chunk', `\n${fence}`, false);
    [this.#reply, this.#shown] = ['', ''];
    for (const note of this.#notes.splice(0)) this.note(note);
  }

  #send(voice: Voice, text: string, isApart: boolean): void {
    const gap = isApart && this.#voice === voice ? '\n\n' : '';
    this.#voice = voice;
    this.#editor.tell({ sessionUpdate: voice, content: { type: 'text', text: gap + text } });
  }
}
