import { stripVTControlCharacters } from 'node:util';
import { oneAtATime, unlessAborted } from '../../lib/async.ts';
import { tail } from '../../lib/clip.ts';
import type { Row } from '../../lib/receipt.ts';
import { type RunEvent, type RunResult, TASKS_TOOL, type Task } from '../../protocol/index.ts';
import { wasAnnounced } from '../cli/screen.ts';
import { Replies } from '../conversation/replies.ts';
import { Checklist } from '../conversation/tallies.ts';
import { taskInHand } from '../conversation/tasks.ts';
import type { ChoicePrompt, TextPrompt, View } from '../conversation/view.ts';
import {
  describeCompaction,
  describeEnding,
  describeGoal,
  describeObjection,
  describeVerdict,
  fieldsOf,
  isWorthShowing,
  progressBar,
  type Tone,
} from '../describe.ts';
import { type Highlight, MarkdownStream } from './markdown.ts';
import { patchRows } from './patch.ts';
import { Prompt } from './prompt.ts';
import type { Renderer } from './renderer.ts';
import { receiptRows, taskRows } from './status.ts';
import { accent, bold, dim, oneRow, safe, TONES, wrap } from './style.ts';
import { thinkingBriefly, thinkingInFull, thinkingLive } from './thinking.ts';
import { briefly, type Call, inFull, titleOf } from './tool-calls.ts';

const MAX_EXPANDABLE = 50;
/** Of the text that is not yet final, more than a screen could show. */
const MAX_PREVIEW_LENGTH = 12_000;
/** These show as a prompt and as a list, and not as calls. */
const UNLISTED = ['ask_user', TASKS_TOOL];
/** An address on a line of its own is there to be copied. */
const ENDS_IN_ADDRESS = /^(.+)\n(https?:\/\/\S+)$/s;
const LIVE_OUTPUT = { rows: 6, characters: 4000 };

/** Rows of one kind stay together, and a blank one goes between two kinds. */
type Kind = 'user' | 'text' | 'tasks' | 'call' | 'note' | 'question' | 'receipt' | 'result';

/** What the view needs of the interface around it. */
interface Host extends Required<Pick<View, 'edit' | 'draft'>> {
  redraw(): void;
  /** Calls the person, if they are not looking. */
  notify(message: string): void;
}

/** Turns a conversation into finished rows, and keeps what is still under way for the live ones. */
export class TerminalView implements View {
  readonly isAttended = true;
  readonly keys = [
    ['@', 'Complete the name of a file'],
    ['Enter', 'Send. During a run, the message steers its next step'],
    ['Ctrl-J, Alt-Enter', 'Start a new line'],
    ['↑ ↓', 'Earlier messages'],
    ['Shift-Tab', 'Switch between solve and plan'],
    ['Esc', 'Interrupt, and keep the work'],
    ['Esc Esc', 'Go back to an earlier message'],
    ['Ctrl-O', 'Show the latest call or thought in full; again for the one before'],
    ['Ctrl-G', 'Write the message in your own editor'],
    ['Ctrl-V', "Paste the clipboard's picture"],
    ['Ctrl-D', 'Leave'],
  ];
  /** What the person is being asked. */
  prompt: Prompt | undefined;
  /** What the run is doing, if that is more than waiting for the model. */
  activity = '';
  highlight: Highlight | undefined;
  checklist = new Checklist();
  isReplaying = false;
  readonly edit: Host['edit'];
  readonly draft: Host['draft'];
  readonly #renderer: Renderer;
  readonly #redraw: () => void;
  #kind: Kind | undefined;
  #stream: MarkdownStream | undefined;
  readonly #notify: Host['notify'];
  readonly #replies = new Replies({
    add: (lines) => {
      if (!this.#stream) this.#put('text', [], true);
      const isFirst = !this.#stream;
      this.#stream ??= new MarkdownStream(() => this.highlight);
      this.#put('text', this.#stream.add(isFirst ? lines.replace(/^\n+/, '') : lines, this.#renderer.width));
    },
    end: () => {
      this.#put('text', this.#stream?.end(this.#renderer.width) ?? []);
      this.#stream = undefined;
    },
    note: (text) => this.say(text, 'dim'),
  });
  /** Set while a command streams the result that it will then print. */
  #isAnswering = false;
  #thought = '';
  /** What the last turn left open, for when it is continued. */
  #openTasks: readonly Task[] = [];
  #output = '';
  #patches: string[] = [];
  readonly #running = new Map<string, Pick<Call, 'name' | 'input'>>();
  readonly #unexpanded: ((width: number) => string[])[] = [];

  constructor(renderer: Renderer, { redraw, notify, edit, draft }: Host) {
    this.#notify = notify;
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
    const [, words, address] = ENDS_IN_ADDRESS.exec(text) ?? [];
    if (words && address) {
      this.say(words, tone);
      this.#renderer.finishUnbroken(address);
      return;
    }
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
    else if (form === 'plain' && !this.#isAnswering)
      this.#put(
        'result',
        text.split('\n').flatMap((line) => wrap(safe(line), width)),
      );
    else this.#replies.answer(text);
  }

  receipt(rows: readonly Row[]): void {
    this.#put('receipt', receiptRows(rows, this.#renderer.width));
  }

  /** The title goes to the scrollback, where it can be read in full however long it is, and the answer follows it. */
  readonly choose = oneAtATime(async (asked: ChoicePrompt | TextPrompt, signal: AbortSignal) => {
    signal.throwIfAborted();
    const answer = Promise.withResolvers<string | undefined>();
    this.#ask(asked.title);
    this.#notify(asked.title);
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

  /** Shows in full the latest call or thought that has not been shown so. */
  expand(): void {
    const rows = this.#unexpanded.pop()?.(this.#renderer.width);
    if (rows) this.#put('result', rows, true);
    else this.say('There is no earlier call to show.', 'dim');
  }

  settle(): void {
    this.#endThought();
    this.#replies.settle();
    for (const call of this.#running.values())
      if (!UNLISTED.includes(call.name))
        this.#put('call', [oneRow(`${dim('○')} ${titleOf(call)}${dim(' · did not finish')}`, this.#renderer.width)]);
    this.#running.clear();
    const { tasks } = this.checklist;
    if (tasks.length > 0) this.#openTasks = taskInHand(tasks) ? tasks : [];
    if (taskInHand(tasks)) this.#put('tasks', taskRows(tasks, this.#renderer.width));
    this.checklist = new Checklist();
    [this.activity, this.#output, this.#patches, this.#isAnswering] = ['', '', [], false];
  }

  /** The rows that follow the finished ones. */
  live(spinner: string): string[] {
    const { width, height } = this.#renderer;
    const calls = [...this.#running.values()]
      .filter(({ name }) => !UNLISTED.includes(name))
      .map((call) => oneRow(`${accent(spinner)} ${titleOf(call)}`, width));
    // A progress bar redraws its line after a carriage return.
    const lines = stripVTControlCharacters(this.#output).trimEnd().split('\n').slice(-LIVE_OUTPUT.rows);
    const output = this.#output ? lines.map((line) => dim(`  ${safe(line.trimEnd().split('\r').at(-1) ?? '')}`)) : [];
    const working = [...(this.#thought.trim() ? thinkingLive(this.#thought, width) : []), ...calls, ...output];
    const stream = this.#stream ?? new MarkdownStream(() => this.highlight);
    const pending = tail(this.#replies.pending, MAX_PREVIEW_LENGTH).split('\n').slice(-height).join('\n');
    const reply = stream.preview(pending, width, height);
    const gapIf = (isApart: boolean) => (isApart ? [''] : []);
    return [
      ...gapIf(reply.length > 0 && !this.#stream),
      ...reply,
      ...gapIf(working.length > 0 && (this.#kind !== 'call' || reply.length > 0)),
      ...working,
    ];
  }

  show(event: RunEvent): void {
    this.#redraw();
    this.checklist.see(event);
    switch (event.type) {
      case 'run.started':
        this.#openTasks = [];
        if (this.isReplaying) this.print(describeGoal(event.goal), 'user');
        break;
      case 'run.resumed':
        if (this.checklist.tasks.length === 0) this.checklist.tasks = this.#openTasks;
        break;
      case 'text.delta':
      case 'answer.delta':
        this.#endThought();
        this.#isAnswering = event.type === 'answer.delta';
        this.#replies.add(event.text);
        break;
      case 'reasoning.delta':
        this.#thought += event.text;
        this.activity = 'Thinking';
        break;
      case 'text.discarded':
        this.#thought = '';
        this.#replies.withdraw({ brokeOff: true });
        break;
      case 'step':
        this.#endThought();
        this.activity = '';
        this.#replies.complete(event.text, event.calls > 0);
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
        this.#replies.withdraw({ brokeOff: false });
        this.say(describeObjection(event), 'warning');
        break;
      case 'steered':
        this.#replies.settle();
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
    if (UNLISTED.includes(name) && result.outcome === 'produced') {
      // Live, a question and its answer are on the screen already.
      if (name === TASKS_TOOL || !this.isReplaying) return;
      this.#ask(String(fieldsOf(input).question));
      this.#put('question', wrap(safe(result.observation), this.#renderer.width, '  '));
    } else this.#putBriefly(briefly(call, this.#renderer.width), (width) => inFull(call, width));
  }

  #ask(title: string): void {
    this.#put('question', wrap(bold(safe(title)), this.#renderer.width, accent('? ')));
  }

  #endThought(): void {
    const thought = this.#thought;
    if (!thought) return;
    [this.#thought, this.activity] = ['', ''];
    if (thought.trim())
      this.#putBriefly(thinkingBriefly(thought, this.#renderer.width), (width) => thinkingInFull(thought, width));
  }

  #putBriefly(rows: readonly string[], whole: (width: number) => string[]): void {
    if (this.#unexpanded.push(whole) > MAX_EXPANDABLE) this.#unexpanded.shift();
    this.#put('call', rows);
  }

  #end(result: RunResult): void {
    if (isWorthShowing(result)) this.#replies.answer(result.answer);
    this.settle();
    this.receipt(describeVerdict(result));
    if (!this.isReplaying) for (const [text, tone] of describeEnding(result)) this.say(text, tone);
    else if (result.cause && result.stop !== 'waiting') this.say(result.cause.message, 'dim');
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
