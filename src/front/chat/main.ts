import type { Event } from '../../kernel/index.ts';
import { indent, numbered } from '../../lib/format.ts';
import { lineOf, type Row } from '../../lib/receipt.ts';
import type { RunEvent, RunResult } from '../../protocol/index.ts';
import { progressFor } from '../cli/progress.ts';
import { Screen } from '../cli/screen.ts';
import { Conversation } from '../conversation/conversation.ts';
import { begin, isMessage, look, onlyLooks, submit } from '../conversation/submit.ts';
import { type ChoicePrompt, namedBy, type TextPrompt, type View } from '../conversation/view.ts';
import { describeEnding, describeGoal, describeVerdict, isWorthShowing } from '../describe.ts';
import type { Start } from '../program.ts';
import { Lines } from './lines.ts';

const MAX_CHOICES = 20;

/** Answers and results go to stdout, and all else to stderr. Nothing is redrawn. */
class PlainView implements View {
  readonly isAttended = process.stdin.isTTY === true && process.stderr.isTTY === true;
  readonly keys = [
    ['\\ at the end', 'Go on in the next line'],
    ['Ctrl-C', 'Interrupt, and keep the work'],
  ];
  isReplaying = false;
  readonly #screen: Screen;
  readonly #lines: Lines;
  readonly #quiet: boolean;
  #progress: (event: Event) => void;

  constructor(screen: Screen, lines: Lines, quiet: boolean) {
    this.#screen = screen;
    this.#lines = lines;
    this.#quiet = quiet;
    this.#progress = progressFor(screen, quiet);
  }

  settle(): void {
    this.#progress = progressFor(this.#screen, this.#quiet);
  }

  show(event: RunEvent): void {
    if (event.type === 'run.started' && this.isReplaying) this.print(describeGoal(event.goal), 'user');
    else if (event.type === 'steered') this.say(`Taken in: ${event.text}`);
    else if (event.type === 'result') this.#end(event);
    else this.#progress(event);
  }

  #end(result: RunResult): void {
    if (isWorthShowing(result)) {
      this.print(result.answer);
      for (const row of describeVerdict(result)) this.say(lineOf(row));
    }
    if (!this.isReplaying) for (const [text] of describeEnding(result)) this.say(text);
  }

  say(text: string): void {
    this.#screen.say(text);
  }

  print(text: string, form?: string): void {
    if (form === 'user') this.say(indent(text, '> '));
    else this.#screen.print(text);
  }

  receipt(rows: readonly Row[]): void {
    this.print(rows.map(lineOf).join('\n'));
  }

  async choose({ title, choices, typing, escape: declining = 'cancel' }: ChoicePrompt, signal: AbortSignal) {
    let shown = choices.slice(0, MAX_CHOICES);
    const or = {
      filter: ', words to search for',
      answer: ', your own answer',
      reason: ', a reason to refuse',
      none: '',
    }[typing ?? 'none'];
    for (;;) {
      const list = numbered(shown.map(({ label, hint }) => (hint ? `${label} (${hint})` : label)));
      this.say(`${title}\n${indent(list)}`.trim());
      const prompt = `${shown.length > 0 ? `A number${or}` : 'Your answer'}, or Enter to ${declining}: `;
      const typed = await this.#lines.reply(prompt, this.isAttended, signal);
      // The run itself takes a number for its choice.
      if (!typed || typing === 'answer') return typed || undefined;
      const wanted = typed.toLowerCase();
      const chosen = namedBy(typed, choices) ?? shown[Number(typed) - 1];
      if (chosen || typing === 'reason') return chosen?.value ?? typed;
      const found = choices.filter(({ label, hint }) => `${label} ${hint}`.toLowerCase().includes(wanted));
      if (typing && found.length > 0) shown = found.slice(0, MAX_CHOICES);
      else this.say(`"${typed}" is none of these.`);
    }
  }

  async enter({ title, initial, masked }: TextPrompt, signal: AbortSignal): Promise<string | undefined> {
    this.say(initial ? `${title} (Enter for ${initial})` : title);
    const typed =
      masked && this.isAttended
        ? await this.#lines.secret('(hidden) ', signal)
        : await this.#lines.reply('> ', this.isAttended, signal);
    return typed === '' ? (initial ?? '') : typed;
  }
}

/** A conversation in plain lines. From a pipe, it gives the exit code of the last thing that it did. */
export async function chat(start: Start): Promise<number> {
  using lines = new Lines();
  const view = new PlainView(new Screen({ plain: true }), lines, start.shared.quiet === true);
  await using conversation = new Conversation(start, view);
  const leaving = new AbortController();
  const leave = () => {
    leaving.abort();
    conversation.interrupt();
  };
  process.on('SIGINT', () => (conversation.isBusy && view.isAttended ? conversation.interrupt() : leave()));
  for (const name of ['SIGTERM', 'SIGHUP']) process.on(name, leave);
  for (const stream of [process.stdout, process.stderr]) stream.on('error', leave);
  // A pipe's lines are all there at once, and each is meant to wait its turn.
  lines.divert = (line) => {
    if (!view.isAttended || !conversation.isBusy || line === '') return false;
    if (isMessage(line)) conversation.queued.push(line);
    else if (onlyLooks(line)) void look(line, conversation);
    else return false;
    return true;
  };

  if (view.isAttended) view.say('Heddle. /help lists the commands, and Ctrl-D leaves.');
  await begin(start, conversation);
  if (conversation.exitCode && !view.isAttended) return conversation.exitCode;
  while (!conversation.hasLeft && !leaving.signal.aborted) {
    const unsent = conversation.queued.splice(0).join('\n\n');
    if (unsent && conversation.exitCode === 0) {
      await submit(unsent, conversation);
      continue;
    }
    if (unsent) view.say(`Not sent: ${unsent}`);
    const line = await lines.message(view.isAttended, leaving.signal).catch((error) => {
      if (!leaving.signal.aborted) throw error;
    });
    if (line === undefined) break;
    if (!line) continue;
    view.settle();
    await submit(line, conversation);
  }
  if (conversation.session && view.isAttended) view.say(`To go on: heddle chat --resume ${conversation.session}`);
  return leaving.signal.aborted ? 130 : view.isAttended ? 0 : conversation.exitCode;
}
