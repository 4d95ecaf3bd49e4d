import { type Event, isTable } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { formatCount, numbered } from '../../lib/format.ts';
import { receiptLines } from '../../lib/receipt.ts';
import { inert } from '../../lib/terminal.ts';
import type { Criterion, Question, RunEvent, RunResult } from '../../protocol/index.ts';
import { describeEnding, isWorthShowing } from '../conversation/ending.ts';
import type { Choosing, View } from '../conversation/view.ts';
import { Calls } from './calls.ts';
import type { Editor } from './editor.ts';
import { chooseByForm } from './forms.ts';
import { escaped, fenced } from './markdown.ts';
import { Messages } from './messages.ts';

type Of<Type extends RunEvent['type']> = Extract<RunEvent, { type: Type }>;

const bullets = (lines: readonly string[]) => lines.map((line) => `- ${escaped(line)}`).join('\n');

/** Turns a conversation's events, live or stored, into the protocol's updates. */
export class EditorView implements View {
  readonly isAttended = true;
  readonly keys = [];
  readonly calls: Calls;
  /** While this is set the editor has not shown the person's own words, and is sent those too. */
  isReplaying = false;
  readonly #editor: Editor;
  readonly #messages: Messages;
  readonly #costs = new Map<string, number | null>();
  #context: Of<'step'>['context'] = null;
  #criteria: readonly Pick<Criterion, 'text' | 'status'>[] = [];
  /** Set while a whole reply waits to be rewritten, sent back or let stand. */
  #isHolding = false;
  #question: { text: string; isShown: boolean } | undefined;

  constructor(editor: Editor, folder: string) {
    this.#editor = editor;
    this.#messages = new Messages(editor);
    this.calls = new Calls(editor, folder, () => this.#messages.part());
  }

  open(): void {
    this.#messages.open();
  }

  /** Ends whatever was still under way. */
  settle(progress: 'completed' | 'failed' = 'completed'): void {
    this.#letStand();
    this.calls.endProgress(progress);
    this.calls.settle();
  }

  say(text: string): void {
    this.#messages.note(escaped(text.trim()));
  }

  print(text: string, form: 'plain' | 'markdown' | 'patch' | 'user' = 'plain'): void {
    if (form === 'user') this.#messages.user(text);
    else if (form === 'markdown' || this.#messages.isReplying) this.#messages.finish(text);
    else if (form === 'plain' && !text.includes('\n')) this.say(text);
    else this.#messages.note(fenced(inert(text), form === 'patch' ? 'diff' : ''));
  }

  async choose(choosing: Choosing, signal: AbortSignal): Promise<string | undefined> {
    if (this.#editor.hasForms) return chooseByForm(choosing, this.#editor, signal);
    // A run's question is shown when the run stops for it.
    if (choosing.typing === 'answer') return undefined;
    const choices = choosing.choices.map(({ label, hint }) => (hint ? `${label}: ${hint}` : label));
    this.#messages.note(`${escaped(choosing.title)} Give its name after the command.\n\n${bullets(choices)}`);
    return undefined;
  }

  /** Only set-up enters text, and a key does not belong in an editor's form. */
  async enter(): Promise<undefined> {}

  show(raw: Event): void {
    const event = raw as RunEvent;
    const messages = this.#messages;
    if (event.type !== 'progress' && event.type !== 'result') this.calls.endProgress();
    switch (event.type) {
      case 'run.started':
        if (this.isReplaying) messages.user(event.goal);
        this.#plan([]);
        break;
      case 'text.delta':
      case 'answer.delta':
        if (this.#isHolding) this.#letStand();
        messages.add(event.text);
        break;
      case 'reasoning.delta':
        if (this.#isHolding) this.#letStand();
        messages.think(event.text);
        break;
      case 'text.discarded':
        messages.abandon('That reply broke off, and does not count.');
        break;
      case 'step':
        this.#step(event);
        break;
      case 'objected':
        this.#isHolding = false;
        messages.abandon();
        this.say(`Sent back: ${oneLine(event.objection, 240)}`);
        break;
      case 'steered':
        this.#letStand();
        if (this.isReplaying) messages.user(event.text);
        break;
      case 'notice':
        if (event.level === 'warning' || !this.calls.output(`${event.message}\n`)) this.say(event.message);
        break;
      case 'compacted':
        this.say(`Compacted from about ${formatCount(event.before)} tokens to ${formatCount(event.after)}.`);
        break;
      case 'progress':
        this.calls.progress(event);
        break;
      case 'output.delta':
        this.calls.output(event.text);
        break;
      case 'file.changed':
      case 'file.diff':
        this.calls.change(event);
        break;
      case 'tool.started':
        if (event.name !== 'ask_user') this.calls.start(event);
        else if (isTable(event.input)) this.#question = { text: String(event.input.question), isShown: false };
        break;
      case 'tool.finished':
        if (event.name !== 'ask_user') this.calls.finish(event);
        else if (event.outcome === 'produced') this.#answered(event.observation);
        break;
      case 'criteria':
        this.#plan(event.criteria.map((text) => ({ text, status: 'unproven' })));
        break;
      case 'assessed':
        this.#plan(event.receipt.criteria);
        break;
      case 'result':
        this.#end(event);
        break;
    }
    // What was met before a change says nothing of the files as they are now.
    if (event.type === 'file.diff') this.#plan(this.#criteria.map(({ text }) => ({ text, status: 'unproven' })));
  }

  #letStand(): void {
    this.#isHolding = false;
    this.#messages.finish();
  }

  #step({ runId, text, calls, context, costUsd }: Of<'step'>): void {
    if (this.#isHolding) this.#letStand();
    this.#messages.hold(text);
    if (calls > 0) this.#letStand();
    else this.#isHolding = true;
    this.#context = context ?? this.#context;
    this.#costs.set(runId, costUsd);
    if (!this.isReplaying) this.#tellUsage();
  }

  #tellUsage(): void {
    if (!this.#context) return;
    const costs = [...this.#costs.values()];
    const amount = costs.reduce<number>((sum, cost) => sum + (cost ?? 0), 0);
    this.#editor.tell({
      sessionUpdate: 'usage_update',
      used: Math.round(this.#context.tokens),
      size: this.#context.window,
      cost: costs.includes(null) ? undefined : { amount, currency: 'USD' },
    });
  }

  #plan(criteria: readonly Pick<Criterion, 'text' | 'status'>[]): void {
    const entriesOf = (some: typeof criteria) =>
      some.map(({ text, status }) => ({
        content: text,
        priority: 'high' as const,
        status: status === 'met' ? ('completed' as const) : ('pending' as const),
      }));
    const entries = entriesOf(criteria);
    if (JSON.stringify(entries) !== JSON.stringify(entriesOf(this.#criteria)))
      this.#editor.tell({ sessionUpdate: 'plan', entries });
    this.#criteria = criteria;
  }

  #ask({ text, choices }: Question): void {
    this.#question = { text, isShown: true };
    this.#messages.note([text, numbered(choices.map(escaped))].join('\n\n').trim());
  }

  /** A form leaves no trace in the conversation, so its question and answer are put there. */
  #answered(answer: string): void {
    const { text = '', isShown = true } = this.#question ?? {};
    if (!isShown) this.#messages.note(text);
    if (!isShown || this.isReplaying) this.#messages.user(answer);
    this.#question = undefined;
  }

  #end(result: RunResult): void {
    if (isWorthShowing(result)) this.#messages.answer(result.answer);
    this.settle(isWorthShowing(result) ? 'completed' : 'failed');
    this.#plan(result.receipt.criteria);
    if (result.usage.inputTokens > 0) this.#costs.set(result.runId, result.usage.costUsd);
    this.#tellUsage();
    const receipt = isWorthShowing(result) ? receiptLines(result.receipt) : [];
    if (receipt.length > 0) this.#messages.note(bullets(receipt));
    // A failure is the prompt's own error.
    const withWayOn = this.isReplaying || !isFailure(result);
    if (result.question) this.#ask(result.question);
    else for (const [text] of describeEnding(result, { withWayOn })) this.say(text);
  }
}

export const isFailure = ({ stop, cause }: RunResult): boolean =>
  stop === 'failed' || (stop === 'no_decision' && cause?.code !== 'filtered');
