import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { isDeepStrictEqual, stripVTControlCharacters } from 'node:util';
import type { ToolCall, ToolCallContent, ToolCallUpdate, ToolKind } from '@agentclientprotocol/sdk';
import { isTable, toolName } from '../../kernel/index.ts';
import { tail } from '../../lib/clip.ts';
import { inert } from '../../lib/terminal.ts';
import type { ApprovalRequest } from '../../protocol/index.ts';
import { callTitle, outputOf, reasonOf } from '../conversation/calls.ts';
import { type EventOf, fieldsOf, hasFailed, progressBar } from '../describe.ts';
import type { Editor } from './editor.ts';
import { block, prose } from './markdown.ts';

const KINDS: readonly (readonly [RegExp, ToolKind])[] = [
  [/^(read_file|view_image|look)$/, 'read'],
  [/^(edit_file|apply_patch|write_file|write_docx|edit_docx)$/, 'edit'],
  [/^(grep|list_files|search|recall|code_map)$/, 'search'],
  [/^(shell|python|job|commit|exercise)$/, 'execute'],
  [/^(fetch|web_search|download|browser_\w+)$/, 'fetch'],
  [/^delegate$/, 'think'],
  [/^switch_mode$/, 'switch_mode'],
];

const kindOf = (name: string): ToolKind => KINDS.find(([names]) => names.test(name))?.[1] ?? 'other';

/** How an editor lists a call. It shows the title of a command as the command, so that one is never cut short. */
function describe(name: string, input: unknown, folder: string): Omit<ToolCall, 'toolCallId'> {
  const { path, offset, command } = fieldsOf(input);
  const kind = kindOf(name);
  const isOnFile = typeof path === 'string' && path !== '' && ['read', 'edit', 'search'].includes(kind);
  const title =
    name === 'shell' && typeof command === 'string'
      ? command
      : callTitle(name, isOnFile && name.endsWith('_docx') ? { path } : input);
  const line = Number.isSafeInteger(offset) && Number(offset) > 0 ? Number(offset) : undefined;
  return {
    title: inert(title),
    name,
    kind,
    rawInput: input,
    locations: isOnFile ? [{ path: resolve(folder, path), line }] : [],
  };
}

/** An edit as its own arguments tell it, for when the file's texts are not at hand. */
function editIn(name: string, input: unknown, folder: string): ToolCallContent[] {
  const { path, old: oldText, new: newText } = fieldsOf(input);
  return name === 'edit_file' && typeof path === 'string' && typeof oldText === 'string' && typeof newText === 'string'
    ? [{ type: 'diff', path: resolve(folder, path), oldText, newText }]
    : [];
}

/** Each update holds all of the output, so they are kept few and short. */
const LIVE_OUTPUT = { ms: 100, characters: 4000 };

interface Call {
  readonly id: string;
  readonly name: string;
  readonly input: unknown;
  readonly changed: Set<string>;
  readonly diffs: ToolCallContent[];
  output: string;
}

/** A call's id is its run's own, and an editor needs one for the whole session. */
const idOf = ({ runId, callId }: EventOf<'tool.started' | 'tool.finished'>) => `${runId}:${callId}`;

/** A session's tool calls, as the editor lists them. */
export class Calls {
  readonly #editor: Editor;
  readonly #folder: string;
  readonly #onListed: () => void;
  /** Listed and never finished. A resume may go on with these. */
  readonly #unfinished = new Map<string, Call>();
  readonly #listed = new Set<string>();
  readonly #running = new Set<Call>();
  #progress: { id: string; label: string; percent: number } | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(editor: Editor, folder: string, onListed: () => void) {
    this.#editor = editor;
    this.#folder = folder;
    this.#onListed = onListed;
  }

  /** Only reads run side by side, so output and changes are those of the one call that is running. */
  get #only(): Call | undefined {
    return this.#running.size === 1 ? [...this.#running][0] : undefined;
  }

  list(call: ToolCall): void {
    this.#onListed();
    this.#editor.tell({ sessionUpdate: 'tool_call', ...call });
  }

  update(update: ToolCallUpdate): void {
    this.#editor.tell({ sessionUpdate: 'tool_call_update', ...update });
  }

  describe(name: string, input: unknown): Omit<ToolCall, 'toolCallId'> {
    return describe(name, input, this.#folder);
  }

  /** The running call that a request for consent is about. Its input has been parsed since, and may have gained defaults. */
  idFor({ command, input }: ApprovalRequest): string | undefined {
    const named = [...this.#running].filter(({ name }) => toolName(name) === toolName(command));
    const agrees = ({ input: given }: Call) =>
      isTable(given) && isTable(input) && Object.keys(given).every((key) => isDeepStrictEqual(given[key], input[key]));
    return (named.length === 1 ? named[0] : named.find(agrees))?.id;
  }

  start(event: EventOf<'tool.started'>): void {
    const { name, input } = event;
    const key = idOf(event);
    const known = this.#unfinished.get(key);
    // A command may show a run again.
    const id = known?.id ?? (this.#listed.has(key) ? randomUUID() : key);
    this.#listed.add(key);
    const call = known ?? { id, name, input, changed: new Set(), diffs: [], output: '' };
    if (known) this.update({ toolCallId: id, status: 'in_progress', content: [] });
    else this.list({ toolCallId: id, status: 'in_progress', ...this.describe(name, input) });
    this.#unfinished.set(key, call);
    this.#running.add(call);
  }

  /** False if no call is there to take it. */
  output(text: string): boolean {
    const call = this.#only;
    if (!call) return false;
    call.output = tail(call.output + text, LIVE_OUTPUT.characters);
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.update({ toolCallId: call.id, content: [block(stripVTControlCharacters(call.output))] });
    }, LIVE_OUTPUT.ms);
    return true;
  }

  change(event: EventOf<'file.changed' | 'file.diff'>): void {
    const path = resolve(this.#folder, event.path);
    this.#only?.changed.add(path);
    if (event.type !== 'file.diff') return;
    const { texts, patch } = event;
    this.#only?.diffs.push(
      texts && texts.before !== texts.after
        ? { type: 'diff', path, oldText: texts.before, newText: texts.after ?? '' }
        : block(patch, 'diff'),
    );
  }

  finish(event: EventOf<'tool.finished'>): void {
    const call = this.#unfinished.get(idOf(event));
    if (!call) return;
    this.#stopOutput();
    this.#unfinished.delete(idOf(event));
    this.#running.delete(call);
    const { outcome, code } = event;
    const told = [reasonOf(event), outputOf(event)].filter(Boolean).join('\n');
    const diffs =
      call.diffs.length > 0 || outcome !== 'produced' ? call.diffs : editIn(call.name, call.input, this.#folder);
    this.update({
      toolCallId: call.id,
      status: hasFailed(event) ? 'failed' : 'completed',
      content: [...diffs, ...(told ? [code === 'held' ? prose(told) : block(told)] : [])],
      ...(call.changed.size > 0 && { locations: [...call.changed].map((path) => ({ path })) }),
    });
  }

  /** The protocol has no bar, so a download or the like is listed as a call. */
  progress(event: EventOf<'progress'>): void {
    const { label, doneBytes, totalBytes } = event;
    const percent = totalBytes > 0 ? Math.floor((100 * doneBytes) / totalBytes) : 100;
    if (this.#progress?.label === label && this.#progress.percent === percent) return;
    const toolCallId = this.#progress?.id ?? randomUUID();
    if (this.#progress) this.update({ toolCallId, title: progressBar(event) });
    else this.list({ toolCallId, title: progressBar(event), kind: 'other', status: 'in_progress' });
    this.#progress = { id: toolCallId, label, percent };
  }

  endProgress(status: 'completed' | 'failed' = 'completed'): void {
    if (this.#progress) this.update({ toolCallId: this.#progress.id, status });
    this.#progress = undefined;
  }

  /** Ends whatever was still under way. */
  settle(): void {
    this.#stopOutput();
    for (const { id, diffs, output } of this.#running) {
      const seen = output ? [block(stripVTControlCharacters(output))] : [];
      this.update({ toolCallId: id, status: 'failed', content: [...diffs, ...seen, prose('It did not finish.')] });
    }
    this.#running.clear();
  }

  #stopOutput(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
