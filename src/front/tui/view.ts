import { stripVTControlCharacters } from 'node:util';
import { oneAtATime, unlessAborted } from '../../lib/async.ts';
import { tail } from '../../lib/clip.ts';
import type { Row } from '../../lib/receipt.ts';
import type { RunEvent, RunResult } from '../../protocol/index.ts';
import { wasAnnounced } from '../cli/screen.ts';
import { Checklist } from '../conversation/tallies.ts';
import type { ChoicePrompt, TextPrompt, View } from '../conversation/view.ts';
import {
  DISCARDED,
  describeCompaction,
  describeEnding,
  describeObjection,
  describeVerdict,
  isWorthShowing,
  progressBar,
  type Tone,
} from '../describe.ts';
import { type Highlight, MarkdownStream } from './markdown.ts';
import { patchRows } from './patch.ts';
import { Prompt } from './prompt.ts';
import type { Renderer } from './renderer.ts';
import { receiptRows } from './status.ts';
import { accent, bold, dim, oneRow, safe, TONES, wrap } from './style.ts';
import { briefly, type Call, inFull, titleOf } from './tool-calls.ts';

const MAX_KEPT_CALLS = 50;
const LIVE_OUTPUT = { rows: 6, characters: 4000 };

/** Rows of one kind stay together, and a blank one goes between two kinds. */
type Kind = 'user' | 'text' | 'call' | 'note' | 'question' | 'receipt' | 'result';

/** What the view needs of the interface around it. */
interface Host extends Required<Pick<View, 'edit' | 'draft'>> {
  redraw(): void;
}

/** Turns a conversation into finished rows, and keeps what is still under way for the live ones. */
export class TerminalView implements View {
  readonly isAttended = true;
  readonly keys = [
    ['@', 'Complete the name of a file'],
    ['Enter', 'Send. During a run, the message steers its next step'],
    ['Ctrl-J, Alt-Enter', 'Start a new line'],
    ['↑ ↓', 'Earlier messages'],
    ['Esc', 'Interrupt, and keep the work'],
    ['Ctrl-O', 'Show the latest call in full; again for the one before'],
    ['Ctrl-G', 'Write the message in your own editor'],
    ['Ctrl-D', 'Leave'],
  ];
  /** What the person is being asked. */
  prompt: Prompt | undefined;
  /** What the run is doing, if that is more than waiting for the model. */
  activity = '';
  highlight: Highlight | undefined;
  checklist = new Checklist();
  readonly edit: Host['edit'];
  readonly draft: Host['draft'];
  readonly #renderer: Renderer;
  readonly #redraw: () => void;
  #kind: Kind | undefined;
  #stream: MarkdownStream | undefined;
  /** The latest reply, as far as it has been shown. */
  #said = '';
  #output = '';
  #patches: string[] = [];
  readonly #running = new Map<string, Pick<Call, 'name' | 'input'>>();
  readonly #unexpanded: Call[] = [];

  constructor(renderer: Renderer, { redraw, edit, draft }: Host) {
    this.#renderer = renderer;
    this.#redraw = redraw;
    this.edit = edit;
    this.draft = draft;
  }

  clear(): void {
    this.#renderer.clear();
    this.#kind = undefined;
    this.#unexpanded.length = 0;
    this.#redraw();
  }

  say(text: string, tone: Tone = 'plain'): void {
    const [mark, paint] = TONES[tone];
    const margin = /^ */.exec(text)?.[0] ?? '';
    this.#put(
      'note',
      wrap(paint(safe(text).replaceAll(`\n${margin}`, '\n').slice(margin.length)), this.#renderer.width, mark + margin),
    );
  }

  print(text: string, form: 'plain' | 'markdown' | 'patch' | 'user' = 'plain'): void {
    const { width } = this.#renderer;
    if (form === 'user') this.#put('user', wrap(bold(safe(text)), width, accent('› ')), true);
    else if (form === 'patch') this.#put('result', patchRows(text, width));
    else if (form === 'plain' && !this.#stream)
      this.#put(
        'result',
        text.split('\n').flatMap((line) => wrap(safe(line), width)),
      );
    else {
      if (!this.#stream) this.#said = '';
      this.#complete(text);
    }
  }

  receipt(rows: readonly Row[]): void {
    this.#put('receipt', receiptRows(rows, this.#renderer.width));
  }

  /** The title goes to the scrollback, where it can be read in full however long it is, and the answer follows it. */
  readonly choose = oneAtATime(async (asked: ChoicePrompt | TextPrompt, signal: AbortSignal) => {
    signal.throwIfAborted();
    const answer = Promise.withResolvers<string | undefined>();
    this.#put('question', wrap(bold(safe(asked.title)), this.#renderer.width, accent('? ')));
    this.prompt = new Prompt(asked, (value, shown) => {
      this.prompt = undefined;
      this.#put('question', wrap(safe(shown || '(nothing)'), this.#renderer.width, '  '));
      answer.resolve(value);
    });
    try {
      return await unlessAborted(answer.promise, signal);
    } finally {
      this.prompt = undefined;
      this.#redraw();
    }
  });

  readonly enter = this.choose;

  /** Shows in full the latest call that has not been shown so. */
  expand(): void {
    const call = this.#unexpanded.pop();
    if (call) this.#put('result', inFull(call, this.#renderer.width), true);
    else this.say('There is no earlier call to show.', 'dim');
  }

  /** Ends whatever was still under way. */
  settle(): void {
    this.#endStream();
    for (const call of this.#running.values())
      if (call.name !== 'ask_user')
        this.#put('call', [oneRow(`${dim('○')} ${titleOf(call)}${dim(' · did not finish')}`, this.#renderer.width)]);
    this.#running.clear();
    this.checklist = new Checklist();
    [this.activity, this.#output, this.#patches] = ['', '', []];
  }

  /** The rows that follow the finished ones. */
  live(spinner: string): string[] {
    const { width, height } = this.#renderer;
    const calls = [...this.#running.values()]
      .filter(({ name }) => name !== 'ask_user')
      .map((call) => oneRow(`${accent(spinner)} ${titleOf(call)}`, width));
    // A progress bar redraws its line after a carriage return.
    const lines = stripVTControlCharacters(this.#output).trimEnd().split('\n').slice(-LIVE_OUTPUT.rows);
    const output = this.#output ? lines.map((line) => dim(`  ${safe(line.trimEnd().split('\r').at(-1) ?? '')}`)) : [];
    const working = [...calls, ...output];
    const gap = working.length > 0 && this.#kind !== 'call' ? [''] : [];
    return [...(this.#stream?.preview(width, height) ?? []), ...gap, ...working];
  }

  show(event: RunEvent): void {
    this.#redraw();
    this.checklist.see(event);
    switch (event.type) {
      case 'text.delta':
      case 'answer.delta':
        this.#add(event.text);
        break;
      case 'reasoning.delta':
        this.activity = tail(
          `${this.activity}${event.text}`.replace(/\s+/g, ' '),
          Math.max(10, this.#renderer.width - 32),
        );
        break;
      case 'text.discarded':
        this.#endStream();
        this.#said = '';
        this.say(DISCARDED, 'dim');
        break;
      case 'step':
        this.activity = '';
        if (!this.#stream) this.#said = '';
        this.#complete(this.#stream ? this.#said : event.text);
        break;
      case 'notice':
        if (event.verifying) [this.activity, this.#output] = [event.message, ''];
        else if (!wasAnnounced(event.message)) this.say(event.message, event.level === 'warning' ? 'warning' : 'dim');
        break;
      case 'progress':
        this.activity = progressBar(event);
        break;
      case 'output.delta':
        this.#output = tail(this.#output + event.text, LIVE_OUTPUT.characters);
        break;
      case 'file.diff':
        this.#patches.push(event.patch);
        break;
      case 'tool.started':
        this.#patches = [];
        this.#running.set(event.callId, event);
        break;
      case 'tool.finished':
        this.#finishCall(event);
        break;
      case 'assessed':
        [this.activity, this.#output] = ['', ''];
        break;
      case 'objected':
        this.say(describeObjection(event), 'warning');
        break;
      case 'steered':
        this.print(event.text, 'user');
        break;
      case 'compacted':
        this.say(describeCompaction(event), 'dim');
        break;
      case 'result':
        this.#end(event);
        break;
    }
  }

  #finishCall(result: Call['result']): void {
    const { name = result.name, input = {} } = this.#running.get(result.callId) ?? {};
    const call = { name, input, result, patches: this.#patches.splice(0) };
    this.#running.delete(result.callId);
    this.#output = '';
    // The question and its answer are on the screen already.
    if (name === 'ask_user' && result.outcome === 'produced') return;
    if (this.#unexpanded.push(call) > MAX_KEPT_CALLS) this.#unexpanded.shift();
    this.#put('call', briefly(call, this.#renderer.width));
  }

  #end(result: RunResult): void {
    this.settle();
    if (isWorthShowing(result)) {
      if (this.#said.trim() && result.citations && !result.answer.startsWith(this.#said.trim()))
        this.say('With its citations checked:', 'dim');
      this.#complete(result.answer);
      this.receipt(describeVerdict(result));
    }
    this.#said = '';
    for (const [text, tone] of describeEnding(result)) this.say(text, tone);
  }

  #add(text: string): void {
    if (!this.#stream) {
      if (!text.trim()) return;
      this.#put('text', [], true);
      [this.#stream, this.#said] = [new MarkdownStream(() => this.highlight), ''];
    }
    this.#put('text', this.#stream.add(this.#said ? text : text.replace(/^\n+/, ''), this.#renderer.width));
    this.#said += text;
  }

  /** Shows what is left to show of a reply. */
  #complete(text: string): void {
    const shown = this.#stream ? this.#said : this.#said.trim();
    if (!text.startsWith(shown)) this.#endStream();
    this.#add(text.startsWith(shown) ? text.slice(shown.length) : text);
    this.#endStream();
  }

  #endStream(): void {
    this.#put('text', this.#stream?.end(this.#renderer.width) ?? []);
    this.#stream = undefined;
  }

  /** A reply that is streaming goes on below these. */
  #put(kind: Kind, rows: readonly string[], isApart = false): void {
    if (rows.length === 0 && !isApart) return;
    if (this.#kind && (isApart || this.#kind !== kind)) this.#renderer.finish(['']);
    this.#kind = kind;
    this.#renderer.finish(rows);
    this.#redraw();
  }
}
