import { stripVTControlCharacters } from 'node:util';
import { oneLine, tail } from '../../lib/clip.ts';
import { formatCount } from '../../lib/format.ts';
import type { RunEvent, RunResult } from '../../protocol/index.ts';
import { bar } from '../cli/progress.ts';
import { wasAnnounced } from '../cli/screen.ts';
import { describeEnding, isWorthShowing } from '../conversation/ending.ts';
import type { Tone } from '../conversation/view.ts';
import { briefly, type Call, inFull, titleOf } from './calls.ts';
import { Checklist, receiptRows } from './checklist.ts';
import { type Highlight, MarkdownStream } from './markdown.ts';
import { patchRows } from './patch.ts';
import type { Stage } from './stage.ts';
import { accent, bold, dim, oneRow, safe, TONES, wrap } from './style.ts';

const MAX_KEPT_CALLS = 50;
const LIVE_OUTPUT = { rows: 6, characters: 4000 };

/** Rows of one kind stay together, and a blank one goes between two kinds. */
type Kind = 'user' | 'text' | 'call' | 'note' | 'question' | 'receipt' | 'result';

/** Turns events into finished rows, and keeps what is still under way for the live ones. */
export class Transcript {
  /** What the run is doing, if that is more than waiting for the model. */
  activity = '';
  highlight: Highlight | undefined;
  checklist = new Checklist();
  readonly #stage: Stage;
  #kind: Kind | undefined;
  #stream: MarkdownStream | undefined;
  /** The latest reply, as far as it has been shown. */
  #said = '';
  #output = '';
  #patches: string[] = [];
  readonly #running = new Map<string, Pick<Call, 'name' | 'input'>>();
  readonly #unexpanded: Call[] = [];

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  say(text: string, tone: Tone = 'plain'): void {
    const [mark, paint] = TONES[tone];
    const margin = /^ */.exec(text)?.[0] ?? '';
    this.#put(
      'note',
      wrap(paint(safe(text).replaceAll(`\n${margin}`, '\n').slice(margin.length)), this.#stage.width, mark + margin),
    );
  }

  print(text: string, form: 'plain' | 'markdown' | 'patch' | 'user' = 'plain'): void {
    const { width } = this.#stage;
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

  ask(question: string): void {
    this.#put('question', wrap(bold(safe(question)), this.#stage.width, accent('? ')));
  }

  answer(text: string): void {
    this.#put('question', wrap(safe(text || '(nothing)'), this.#stage.width, '  '));
  }

  /** Shows in full the latest call that has not been shown so. */
  expand(): void {
    const call = this.#unexpanded.pop();
    if (call) this.#put('result', inFull(call, this.#stage.width), true);
    else this.say('There is no earlier call to show.', 'dim');
  }

  /** Ends whatever was still under way. */
  settle(): void {
    this.#endStream();
    for (const call of this.#running.values())
      if (call.name !== 'ask_user')
        this.#put('call', [oneRow(`${dim('○')} ${titleOf(call)}${dim(' · did not finish')}`, this.#stage.width)]);
    this.#running.clear();
    this.checklist = new Checklist();
    [this.activity, this.#output, this.#patches] = ['', '', []];
  }

  /** The rows that follow the finished ones. */
  live(spinner: string): string[] {
    const { width, height } = this.#stage;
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

  see(event: RunEvent): void {
    switch (event.type) {
      case 'text.delta':
      case 'answer.delta':
        this.#add(event.text);
        break;
      case 'reasoning.delta':
        this.activity = tail(
          `${this.activity}${event.text}`.replace(/\s+/g, ' '),
          Math.max(10, this.#stage.width - 32),
        );
        break;
      case 'text.discarded':
        this.#endStream();
        this.#said = '';
        this.say('That reply broke off, and does not count.', 'dim');
        break;
      case 'step':
        this.activity = '';
        if (!this.#stream) this.#said = '';
        this.#complete(this.#stream ? this.#said : event.text);
        break;
      case 'notice':
        if (!wasAnnounced(event.message)) this.say(event.message, event.level === 'warning' ? 'warning' : 'dim');
        break;
      case 'progress':
        this.activity = bar(event);
        break;
      case 'output.delta':
        this.#output = tail(this.#output + event.text, LIVE_OUTPUT.characters);
        break;
      case 'file.diff':
        this.#patches.push(event.patch);
        this.checklist.outdate();
        break;
      case 'tool.started':
        this.#patches = [];
        this.#running.set(event.callId, event);
        break;
      case 'tool.finished':
        this.#finishCall(event);
        break;
      case 'criteria':
        this.checklist.set(event.criteria.map((text) => ({ text, status: 'unproven' })));
        break;
      case 'assessed':
        this.#output = '';
        this.checklist.set(event.receipt.criteria);
        break;
      case 'objected':
        this.say(`Sent back: ${oneLine(event.objection, 240)}`, 'warning');
        break;
      case 'steered':
        this.print(event.text, 'user');
        break;
      case 'compacted':
        this.say(`Compacted from about ${formatCount(event.before)} tokens to ${formatCount(event.after)}.`, 'dim');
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
    if (result.evidence) this.checklist.add(result.evidence);
    // The question and its answer are on the screen already.
    if (name === 'ask_user' && result.outcome === 'produced') return;
    if (this.#unexpanded.push(call) > MAX_KEPT_CALLS) this.#unexpanded.shift();
    this.#put('call', briefly(call, this.#stage.width));
  }

  #end(result: RunResult): void {
    this.settle();
    if (isWorthShowing(result)) {
      if (this.#said.trim() && result.citations && !result.answer.startsWith(this.#said.trim()))
        this.say('With its citations checked:', 'dim');
      this.#complete(result.answer);
      this.#put('receipt', receiptRows(result.receipt, this.#stage.width));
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
    this.#put('text', this.#stream.add(this.#said ? text : text.replace(/^\n+/, ''), this.#stage.width));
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
    this.#put('text', this.#stream?.end(this.#stage.width) ?? []);
    this.#stream = undefined;
  }

  /** A reply that is streaming goes on below these. */
  #put(kind: Kind, rows: readonly string[], isApart = false): void {
    if (rows.length === 0 && !isApart) return;
    if (this.#kind && (isApart || this.#kind !== kind)) this.#stage.finish(['']);
    this.#kind = kind;
    this.#stage.finish(rows);
  }
}
