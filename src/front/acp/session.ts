import type {
  AvailableCommand,
  ContentBlock,
  SessionConfigOption,
  SessionMode,
  SessionModeState,
  StopReason,
} from '@agentclientprotocol/sdk';
import { findPlace, HeddleError } from '../../kernel/index.ts';
import { slashIn } from '../../lib/slash.ts';
import type { RunResult } from '../../protocol/index.ts';
import { findModels } from '../conversation/choose-model.ts';
import { Conversation } from '../conversation/conversation.ts';
import type { Start } from '../program.ts';
import { approverFor } from './ask-consent.ts';
import type { Editor } from './editor.ts';
import { PastedPictures } from './pasted-pictures.ts';
import { readPrompt } from './read-prompt.ts';
import { type SessionRequest, startIn } from './session-request.ts';
import { availableIn, runCommand, SET_UP } from './slash-commands.ts';
import { enterStored, modeOf, replay } from './stored-sessions.ts';
import { EditorView, isFailure } from './view.ts';

function stopReasonOf(result: RunResult | undefined): StopReason {
  if (result && isFailure(result))
    throw new HeddleError(
      'error',
      `${result.cause?.message ?? 'The run failed.'} The work so far is kept, and /continue goes on with it.`,
    );
  if (result?.stop === 'budget_exhausted') return 'max_turn_requests';
  if (result?.stop === 'no_decision') return 'refusal';
  return result?.stop === 'cancelled' ? 'cancelled' : 'end_turn';
}

/** A conversation that an editor holds. */
export class Session implements AsyncDisposable {
  readonly #editor: Editor;
  readonly #view: EditorView;
  readonly #conversation: Conversation;
  /** Said at the first prompt, since an editor has nowhere to show them before. */
  readonly #warnings: string[];
  #commands: AvailableCommand[] = [];
  readonly #pasted = new PastedPictures();
  #modes: SessionMode[] = [];
  #hasLookedForModel = false;
  #turn: Promise<StopReason> | undefined;
  #cancels = 0;

  constructor(editor: Editor, request: SessionRequest, given: Start) {
    const { start, cwd, settings, warnings } = startIn(request, given);
    this.#editor = editor;
    this.#warnings = warnings;
    this.#view = new EditorView(editor, findPlace(cwd, start.shared.workspace).workspace ?? cwd);
    const approve = approverFor(editor, this.#view.calls);
    this.#conversation = new Conversation(start, this.#view, {
      showsDiffs: true,
      isServed: true,
      cwd,
      approve,
      settings,
    });
  }

  /** Editors know the mode in one of two ways. */
  get state(): { modes: SessionModeState; configOptions: SessionConfigOption[] } {
    const options = this.#modes.map(({ id: value, ...rest }) => ({ value, ...rest }));
    return {
      modes: { currentModeId: this.#conversation.mode, availableModes: this.#modes },
      configOptions: [
        { id: 'mode', name: 'Mode', category: 'mode', type: 'select', currentValue: this.#conversation.mode, options },
      ],
    };
  }

  async open({ isStored }: { isStored: boolean }): Promise<void> {
    const modes = await this.#conversation.modes();
    this.#modes = Array.from(modes, ([id, { description }]) => ({ id, name: id, description }));
    this.#conversation.checkMode(this.#conversation.mode);
    this.#commands = await availableIn(this.#conversation);
    if (!isStored) return;
    await enterStored(this.#editor.sessionId, this.#conversation);
    // It goes back to its last mode, unless a flag names one.
    const [last] = await this.#conversation.turns();
    const mode = last && (await modeOf(last.id, this.#conversation));
    if (mode !== this.#conversation.mode && modes.has(mode ?? '')) this.#conversation.flags.mode ??= mode;
  }

  replay(): Promise<void> {
    return replay(this.#conversation, this.#view);
  }

  offerCommands(): void {
    this.#editor.tell({
      sessionUpdate: 'available_commands_update',
      availableCommands: this.#commands,
    });
  }

  setMode(mode: string): void {
    this.#conversation.checkMode(mode);
    if (this.#turn && mode !== this.#conversation.mode)
      this.#view.say(
        `The mode is ${mode} from your next message on. This turn goes on as it began, unless you stop it.`,
      );
    this.#conversation.flags.mode = mode;
    this.#tellMode();
  }

  /** A message that comes during a run steers it, and ends with it. One that comes too late starts the next turn. */
  async prompt(blocks: readonly ContentBlock[]): Promise<StopReason> {
    const { line, goal } = readPrompt(blocks, this.#pasted);
    const slash = blocks[0]?.type === 'text' && blocks[0].text.trim() ? slashIn(line) : undefined;
    const { queued } = this.#conversation;
    const cancels = this.#cancels;
    if (this.#turn && !slash && !this.#conversation.signal.aborted) {
      const turn = this.#turn;
      queued.push(goal);
      await Promise.allSettled([turn]);
      // It answers no question that was asked after it was written. It stays to steer whatever goes on next.
      if (!queued.includes(goal) || this.#conversation.result?.stop === 'waiting' || this.#cancels !== cancels)
        return turn;
      queued.splice(queued.indexOf(goal), 1);
    }
    while (this.#turn) await Promise.allSettled([this.#turn]);
    if (this.#cancels !== cancels) return 'cancelled';
    this.#turn = this.#take(() => (slash ? runCommand(...slash, goal, this.#conversation) : this.#send(goal))).finally(
      () => {
        this.#turn = undefined;
      },
    );
    return this.#turn;
  }

  cancel(): void {
    this.#cancels++;
    this.#conversation.interrupt();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.cancel();
    await this.#conversation[Symbol.asyncDispose]();
    this.#pasted[Symbol.dispose]();
  }

  async #take(task: () => Promise<void>): Promise<StopReason> {
    const [view, mode, cancels] = [this.#view, this.#conversation.mode, this.#cancels];
    const errors: unknown[] = [];
    view.open();
    for (const warning of this.#warnings.splice(0)) view.say(warning);
    await this.#conversation.work(() => task().catch((error) => void errors.push(error)));
    const isCancelled = this.#cancels !== cancels;
    view.settle(isCancelled || errors.length > 0 ? 'failed' : 'completed');
    if (this.#conversation.mode !== mode) this.#tellMode();
    if (isCancelled) return 'cancelled';
    if (errors.length > 0) throw errors[0];
    return stopReasonOf(this.#conversation.result);
  }

  /** The answer to the last turn's question, if that is still open, or else a new turn. */
  async #send(goal: string): Promise<void> {
    const conversation = this.#conversation;
    const [last] = await conversation.turns();
    if (last?.status === 'waiting') {
      if (!(await this.#isLoosened(last.id))) return conversation.resume(last.id, { answer: goal });
      // A run keeps its guards, so "yes, do it" after a plan is a turn of its own.
      await conversation.invoke('runs cancel', { run: last.id });
    }
    if (!this.#hasLookedForModel && !conversation.flags.model && !(await findModels(conversation)).isSetUp)
      this.#view.say(
        `No model is set up, so Heddle falls back on a small local one, which is only for trying it out. ${SET_UP}`,
      );
    this.#hasLookedForModel = true;
    await conversation.run(goal, this.#editor.sessionId);
  }

  async #isLoosened(run: string): Promise<boolean> {
    const modes = await this.#conversation.modes();
    return (
      modes.get((await modeOf(run, this.#conversation)) ?? '')?.readOnly === true &&
      !modes.get(this.#conversation.mode)?.readOnly
    );
  }

  #tellMode(): void {
    this.#editor.tell({ sessionUpdate: 'current_mode_update', currentModeId: this.#conversation.mode });
    this.#editor.tell({ sessionUpdate: 'config_option_update', configOptions: this.state.configOptions });
  }
}
