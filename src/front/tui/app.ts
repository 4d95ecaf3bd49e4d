import { matchesKey } from '@earendil-works/pi-tui/dist/keys.js';
import { USUAL_MODE } from '../../engine/modes.ts';
import { messageOf } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { Conversation } from '../conversation/conversation.ts';
import { begin, isMessage, look, onlyLooks, submit } from '../conversation/submit.ts';
import type { Start } from '../program.ts';
import { suggestionsFor } from './autocomplete.ts';
import { Composer } from './composer.ts';
import { editExternally } from './external-editor.ts';
import { type Frame, stacked } from './frame.ts';
import { Notifier } from './notify.ts';
import type { RawInput } from './raw-input.ts';
import { Renderer } from './renderer.ts';
import { checklistRows, statusLine, taskRows } from './status.ts';
import { accent, dim, oneRow, safe } from './style.ts';
import { TerminalView } from './view.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const SPIN_MS = 100;
/** Text that streams is drawn this often at most. A key is drawn at once. */
const FRAME_MS = 25;
/** Work that is over sooner shows no spinner. */
const QUIET_MS = 150;
/** `runs list` gives only the start of a longer goal. */
const MAX_LISTED_GOAL_LENGTH = 498;
/** The longest goal, and the markers around a paste. */
const MAX_PASTE_LENGTH = 1_000_012;

/** A turn that took longer ends with a notification. */
const LONG_TURN_MS = 10_000;
const MAX_TASK_ROWS = 6;
/** The rows that the input, the status line, the activity and a running call need. */
const RESERVED_ROWS = 12;

const LEAVE_HINT = 'Press Ctrl-C again to leave.';
const REWIND_HINT = 'Press Esc again to go back to an earlier message.';

/** Sends keys to whatever has the focus, and lays out the live rows. */
export class App {
  readonly renderer = new Renderer(process.stdout);
  readonly conversation: Conversation;
  readonly view = new TerminalView(this.renderer, {
    redraw: () => this.redraw(FRAME_MS),
    notify: (message) => void this.#notifier.notify(message),
    edit: (text) => this.#edit(text),
    draft: (text) => {
      // What they were writing is one press of the up arrow away.
      this.#composer.remember(this.#composer.text);
      this.#composer.text = text;
      this.redraw();
    },
  });
  /** Set while another program has the terminal. */
  isLent = false;
  readonly #lend: RawInput['lend'];
  readonly #composer = new Composer(this.renderer, {
    onSubmit: (text) => this.#submit(text),
    redraw: () => this.redraw(),
  });
  readonly #notifier = new Notifier(async () => {
    const found = await this.conversation
      .value<{ settings: { value: unknown }[] }>('config', { key: 'terminal.notify' }, { onEvent() {} })
      .catch(() => undefined);
    return found?.settings[0]?.value !== false && !this.#isClosed;
  });
  readonly #left = Promise.withResolvers<void>();
  /** Resolves when the person asks to leave. */
  readonly left = this.#left.promise;
  #frame: { readonly timer: NodeJS.Timeout; readonly due: number } | undefined;
  #drawnAt = 0;
  #busySince = 0;
  #answeredAt = 0;
  /** The prompt that the person has turned to, away from a message that they were writing. */
  #focused: unknown;
  #hint = '';
  /** The mode that the work under way began in, if it has been switched since. */
  #formerMode: string | undefined;
  #isClosed = false;
  #starting: Promise<void> | undefined;

  constructor(start: Start, lend: RawInput['lend']) {
    this.#lend = lend;
    this.conversation = new Conversation(start, this.view, { showsDiffs: true });
    this.#composer.suggestFrom(suggestionsFor(this.conversation));
  }

  async start(start: Start): Promise<void> {
    const begun = this.#watch(begin(start, this.conversation));
    // A goal makes the start a turn, which can be steered like any other.
    this.#starting = start.input.goal ? undefined : begun;
    await this.#starting;
    this.#starting = undefined;
    if (this.conversation.hasLeft) return;
    const listed = await this.conversation
      .value<{ runs: { goal: string }[] }>('runs list', { limit: 100 })
      .catch(() => undefined);
    for (const { goal } of listed?.runs.toReversed() ?? [])
      if (goal.length <= MAX_LISTED_GOAL_LENGTH) this.#composer.remember(goal);
  }

  press(key: string): void {
    if (this.#notifier.see(key)) return;
    // Two quick presses of Esc arrive as one key.
    if (key === '\x1b\x1b') {
      for (const each of key) this.press(each);
      return;
    }
    const { conversation } = this;
    const { prompt } = this.view;
    const composer = this.#composer;
    const hint = this.#hint;
    this.#hint = '';
    if (key.length > MAX_PASTE_LENGTH)
      this.view.say(
        'That paste is over 1,000,000 characters, and was left out. Put the text in a file, and name the file.',
      );
    else if (matchesKey(key, 'ctrl+c')) this.#cancel(hint === LEAVE_HINT);
    else if (matchesKey(key, 'ctrl+o')) this.view.expand();
    else if (matchesKey(key, 'ctrl+d') && composer.isEmpty && (prompt?.isEmpty ?? true)) this.#left.resolve();
    else if (prompt && this.#promptHasFocus) prompt.press(key);
    else if (matchesKey(key, 'ctrl+g')) void this.#editDraft();
    else if (matchesKey(key, 'ctrl+v')) void this.#pastePicture();
    else if (matchesKey(key, 'shift+tab')) this.#switchMode();
    else if (prompt && !composer.isSuggesting && (matchesKey(key, 'down') || matchesKey(key, 'escape')))
      this.#focused = prompt;
    else if (matchesKey(key, 'escape') && conversation.isBusy && !composer.isSuggesting) conversation.interrupt();
    else if (matchesKey(key, 'escape') && composer.isEmpty && conversation.session) {
      if (hint === REWIND_HINT) this.#submit('/rewind');
      else this.#hint = REWIND_HINT;
    } else composer.press(key);
    this.redraw();
  }

  /** Asks for a frame, no sooner than `gapMs` after the last. */
  redraw(gapMs = 0): void {
    const now = performance.now();
    const due = Math.max(now, this.#drawnAt + gapMs);
    if (this.#isClosed || (this.#frame && this.#frame.due <= due)) return;
    clearTimeout(this.#frame?.timer);
    this.#frame = { due, timer: setTimeout(() => this.draw(), due - now) };
  }

  draw(): void {
    clearTimeout(this.#frame?.timer);
    this.#frame = undefined;
    if (!this.isLent) this.renderer.draw(this.#layOut());
    this.#drawnAt = performance.now();
  }

  /** Leaves only the finished rows on the screen. */
  close(): void {
    this.#isClosed = true;
    clearTimeout(this.#frame?.timer);
    this.renderer.draw({ rows: [] });
  }

  /** A prompt that appears under a person's hands must not take their Enter for an answer. */
  get #promptHasFocus(): boolean {
    return this.#composer.isEmpty || this.#focused === this.view.prompt;
  }

  async #edit(text: string): Promise<string | undefined> {
    try {
      return await editExternally(text, (task) => {
        this.renderer.draw({ rows: [] });
        this.renderer.erase();
        this.isLent = true;
        return this.#lend(task);
      });
    } catch (error) {
      return void this.view.say(messageOf(error), 'warning');
    } finally {
      this.isLent = false;
      this.redraw();
    }
  }

  async #editDraft(): Promise<void> {
    const edited = await this.#edit(this.#composer.text);
    if (edited !== undefined) this.#composer.text = edited;
  }

  async #pastePicture(): Promise<void> {
    try {
      const path = await (await import('./clipboard.ts')).savePastedPicture();
      this.#composer.insert(path.includes(' ') ? `"${path}"` : path);
    } catch (error) {
      this.view.say(messageOf(error), 'warning');
    }
    this.redraw();
  }

  #switchMode(): void {
    const { conversation } = this;
    if (conversation.isBusy && !this.#starting) this.#formerMode ??= conversation.mode;
    conversation.flags.mode = conversation.mode === USUAL_MODE ? 'plan' : USUAL_MODE;
  }

  #cancel(wasWarned: boolean): void {
    if (wasWarned) this.#left.resolve();
    else if (this.conversation.isBusy || this.#composer.isEmpty) {
      this.conversation.interrupt();
      this.#hint = LEAVE_HINT;
    } else {
      this.#composer.remember(this.#composer.text);
      this.#composer.text = '';
    }
  }

  #submit(text: string): void {
    const { conversation, view } = this;
    view.prompt?.selectRefusal();
    if (/^\/(exit|quit)$/.test(text)) this.#left.resolve();
    else if (!conversation.isBusy) {
      view.print(text, 'user');
      void this.#watch(submit(text, conversation));
    } else if (this.#starting && !view.prompt) void this.#starting.then(() => this.#submit(text));
    else if (isMessage(text)) conversation.queued.push(text);
    else if (onlyLooks(text)) {
      view.print(text, 'user');
      void look(text, conversation);
    } else {
      this.#composer.text = text;
      view.say('That command has to wait for the work that is under way. Esc interrupts that.', 'dim');
    }
  }

  async #watch(work: Promise<void>): Promise<void> {
    this.#busySince = performance.now();
    const spinning = setInterval(() => this.redraw(), SPIN_MS);
    await work;
    clearInterval(spinning);
    this.view.settle();
    this.#formerMode = undefined;
    // After an interrupt or a failure, the person may no longer want to say it.
    const unsent = this.conversation.queued.splice(0).join('\n\n');
    if (unsent && this.conversation.exitCode === 0) this.#submit(unsent);
    else if (unsent) this.#composer.text = `${unsent}\n${this.#composer.text}`.trim();
    const { isBusy, result } = this.conversation;
    if (!isBusy && !this.#isClosed && performance.now() - this.#busySince > LONG_TURN_MS)
      void this.#notifier.notify(!result || result.stop === 'answered' ? 'Finished' : 'Stopped');
    if (this.conversation.hasLeft) this.#left.resolve();
    this.redraw();
  }

  #layOut(): Frame {
    const { width, height } = this.renderer;
    const { view } = this;
    const { prompt } = view;
    const { isBusy, queued, mode, activeMode } = this.conversation;
    // The time that a person takes over a prompt is not the agent's.
    if (prompt) this.#answeredAt = performance.now();
    const ms = performance.now() - Math.max(this.#busySince, this.#answeredAt);
    const spinner = SPINNER[Math.floor(ms / SPIN_MS) % SPINNER.length] ?? '';
    const status = [this.#hint ? `  ${this.#hint}` : statusLine(this.conversation, width)];
    const usual = mode === USUAL_MODE ? '' : `${safe(mode)} mode · Shift-Tab switches`;
    const isAhead = this.#formerMode && (activeMode ?? this.#formerMode) !== mode;
    const label = isAhead ? `${safe(mode)} mode from the next turn` : usual;
    const editor = () =>
      this.#composer.frame(width, isBusy ? 'Type to steer it' : 'Ask anything, or / for commands', label);
    const waiting = queued.map((text) => oneRow(dim(`↳ Queued: ${safe(oneLine(text, width))}`), width));
    if (prompt) {
      const asking = prompt.frame(width, height, this.#promptHasFocus);
      return stacked(asking, [''], waiting, this.#promptHasFocus ? [] : editor(), status);
    }
    const about = ` · ${Math.floor(ms / 1000)} s · Esc interrupts`;
    const activity = oneRow(safe(view.activity), Math.max(10, width - about.length - 2));
    const working =
      isBusy && ms > QUIET_MS ? [`${accent(spinner)} ${activity ? dim(activity) : 'Working'}${dim(about)}`] : [];
    const criteria = checklistRows(view.checklist, width);
    const room = Math.max(1, Math.min(MAX_TASK_ROWS, height - RESERVED_ROWS - criteria.length));
    const blocks = [taskRows(view.checklist.tasks, width, room), criteria, [...working, ...waiting]].flatMap((rows) =>
      rows.length > 0 ? ['', ...rows] : [],
    );
    return stacked(view.live(spinner), blocks, [''], editor(), status);
  }
}
