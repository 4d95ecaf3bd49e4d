import type { PlanEntry } from '@agentclientprotocol/sdk';
import { isTable } from '../../kernel/index.ts';
import { numbered } from '../../lib/format.ts';
import type { Row } from '../../lib/receipt.ts';
import { inert } from '../../lib/terminal.ts';
import { type Question, type RunEvent, type RunResult, TASKS_TOOL } from '../../protocol/index.ts';
import { Checklist, Usage } from '../conversation/tallies.ts';
import type { ChoicePrompt, View } from '../conversation/view.ts';
import {
  DISCARDED,
  describeCompaction,
  describeEnding,
  describeObjection,
  describeVerdict,
  type EventOf,
  isWorthShowing,
  VERIFYING,
} from '../describe.ts';
import { chooseByForm, type Editor } from './editor.ts';
import { escaped, fenced } from './markdown.ts';
import { Messages } from './messages.ts';
import { Calls } from './tool-calls.ts';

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
  /** These follow replayed turns too, which the conversation's own do not. */
  readonly #usage = new Usage();
  readonly #checklist = new Checklist();
  /** The plan as the editor last had it. */
  #plan = '[]';
  /** Set while a whole reply waits to be rewritten, sent back or let stand. */
  #isHolding = false;
  #isVerifying = false;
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

  receipt(rows: readonly Row[]): void {
    const [first, ...rest] = rows.map(({ label, text }) => `${label.trim()}: ${text}`);
    if (first) this.#messages.note([escaped(first), bullets(rest)].filter(Boolean).join('\n\n'));
  }

  async choose(prompt: ChoicePrompt, signal: AbortSignal): Promise<string | undefined> {
    if (this.#editor.hasForms) return chooseByForm(prompt, this.#editor, signal);
    // A run's question is shown when the run stops for it.
    if (prompt.typing === 'answer') return undefined;
    const choices = prompt.choices.map(({ label, hint }) => (hint ? `${label}: ${hint}` : label));
    this.#messages.note(`${escaped(prompt.title)} Give its name after the command.\n\n${bullets(choices)}`);
    return undefined;
  }

  /** Only set-up enters text, and a key does not belong in an editor's form. */
  async enter(): Promise<undefined> {}

  show(event: RunEvent): void {
    this.#usage.see(event);
    this.#checklist.see(event);
    const messages = this.#messages;
    if (event.type !== 'progress' && event.type !== 'result') this.calls.endProgress();
    switch (event.type) {
      case 'run.started':
        if (this.isReplaying) messages.user(event.goal);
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
        messages.abandon(DISCARDED);
        break;
      case 'step':
        this.#step(event);
        break;
      case 'objected':
        this.#isHolding = false;
        messages.abandon();
        this.say(describeObjection(event));
        break;
      case 'steered':
        this.#letStand();
        if (this.isReplaying) messages.user(event.text);
        break;
      case 'notice':
        if (event.verifying) this.#tellVerifying();
        else if (event.level === 'warning' || !this.calls.output(`${event.message}\n`)) this.say(event.message);
        break;
      case 'compacted':
        this.say(describeCompaction(event));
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
        if (event.name === TASKS_TOOL) break;
        if (event.name !== 'ask_user') this.calls.start(event);
        else if (isTable(event.input)) this.#question = { text: String(event.input.question), isShown: false };
        break;
      case 'tool.finished':
        if (event.name !== 'ask_user') this.calls.finish(event);
        else if (event.outcome === 'produced') this.#answered(event.observation);
        break;
      case 'result':
        this.#end(event);
        break;
    }
    this.#tellPlan();
  }

  /** An editor has no status line, and its list of calls is the model's. A thought is what it shows while it waits. */
  #tellVerifying(): void {
    if (!this.#isVerifying && !this.#messages.isMidReply) this.#messages.think(VERIFYING);
    this.#isVerifying = true;
  }

  #letStand(): void {
    this.#isVerifying = false;
    this.#isHolding = false;
    this.#messages.finish();
  }

  #step({ text, calls }: EventOf<'step'>): void {
    this.#isVerifying = false;
    if (this.#isHolding) this.#letStand();
    this.#messages.hold(text);
    if (calls > 0) this.#letStand();
    else this.#isHolding = true;
    if (!this.isReplaying) this.#tellUsage();
  }

  #tellUsage(): void {
    const { context, cost } = this.#usage;
    if (!context) return;
    this.#editor.tell({
      sessionUpdate: 'usage_update',
      used: Math.round(context.tokens),
      size: context.window,
      cost: cost.known === 'all' ? { amount: cost.dollars, currency: 'USD' } : undefined,
    });
  }

  #tellPlan(): void {
    const { tasks, criteria } = this.#checklist;
    const steps = tasks.map(({ text, status }): PlanEntry => ({ content: text, priority: 'medium', status }));
    const goals = criteria.map(
      ({ text, status }): PlanEntry => ({
        content: tasks.length > 0 ? `Done when: ${text}` : text,
        priority: 'high',
        status: status === 'met' ? 'completed' : 'pending',
      }),
    );
    const entries = [...steps, ...goals];
    const plan = JSON.stringify(entries);
    if (plan !== this.#plan) this.#editor.tell({ sessionUpdate: 'plan', entries });
    this.#plan = plan;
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
    this.#tellPlan();
    this.#tellUsage();
    this.receipt(describeVerdict(result));
    // A failure is the prompt's own error.
    const withNextSteps = this.isReplaying || !isFailure(result);
    if (result.question) this.#ask(result.question);
    else for (const [text] of describeEnding(result, { withNextSteps })) this.say(text);
  }
}

export const isFailure = ({ stop, cause }: RunResult): boolean =>
  stop === 'failed' || (stop === 'no_decision' && cause?.code !== 'filtered');
