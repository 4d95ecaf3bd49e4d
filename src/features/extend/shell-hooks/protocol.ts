import { resolve } from 'node:path';
import { isTable, type Table, toolName } from 'heddle/pack';
import { parseJson } from '../../../lib/json.ts';
import { CLAUDE_NAMES } from '../tool-names.ts';
import { type Hook, patternOf } from './settings.ts';

// Claude Code's protocol for hooks: what a script is told of a call, and what its reply means.

export interface ToolCall {
  readonly tool_name: string;
  readonly tool_input: Table;
}

/** Heddle's names for inputs, and Claude Code's. A hook gets both. */
const FIELDS = {
  old: 'old_string',
  new: 'new_string',
  all: 'replace_all',
  background: 'run_in_background',
  task: 'prompt',
  agent: 'subagent_type',
};

/** A call that touches several files, as a patch may, is told once for each, since scripts read one `file_path`. */
export function toolCallsOf(command: string, input: Table, paths: readonly string[], root: string): ToolCall[] {
  const tool = toolName(command);
  const renamed = Object.entries(FIELDS).flatMap(([own, theirs]) => (own in input ? [[theirs, input[own]]] : []));
  const tool_name = CLAUDE_NAMES[tool]?.[0] ?? tool;
  const tool_input = { ...input, ...Object.fromEntries(renamed) };
  const files = [...new Set(paths.map((path) => resolve(root, path)))];
  if (files.length === 0) return [{ tool_name, tool_input }];
  return files.map((file_path) => ({ tool_name, tool_input: { ...tool_input, file_path } }));
}

/** A patch may also create a file, or edit one. */
const namesOf = (command: string) =>
  [toolName(command), ...(command === 'apply_patch' ? ['edit_file', 'write_file'] : [])].flatMap((tool) => [
    tool,
    ...(CLAUDE_NAMES[tool] ?? []),
  ]);

export const matchesTool = ({ matcher }: Hook, command: string): boolean =>
  namesOf(command).some((name) => patternOf(matcher).test(name));

/** A rule such as `Bash(git push *)` or `Edit(*.ts)`. It errs toward running the hook. */
export function meetsRule({ if: rule }: Hook, command: string, { tool_input }: ToolCall): boolean {
  if (!rule) return true;
  const [, tool, glob = '*'] = /^([\w-]+)(?:\((.*)\))?$/s.exec(rule) ?? [];
  const pieces = glob.replace(/^\.?\//, '').split(/[ :]?\*+\/?/);
  const subject = String(tool_input.command ?? tool_input.file_path ?? '');
  let from = 0;
  const follows = (piece: string) => {
    const at = subject.indexOf(piece, from);
    from = at + piece.length;
    return at >= 0;
  };
  return namesOf(command).some((name) => patternOf(tool).test(name)) && pieces.every(follows);
}

export interface Reply {
  /** For the model: why the call is refused, or what is wrong with its work. */
  readonly objection?: string;
  /** The hook wants a person to decide. */
  readonly question?: string;
  /** For the model, with no objection. */
  readonly context?: string;
  /** For the person. */
  readonly message?: string;
  /** The hook wants no more work done. */
  readonly halts?: boolean;
}

const NO_REASON = 'It gave no reason.';

const textOf = (value: unknown) => (typeof value === 'string' && value.trim()) || undefined;

/** "allow" and "approve" mean only that the hook has no objection: consent comes from a person alone. */
export function readReply(code: number, stdout: string, stderr: string): Reply {
  const parsed = parseJson(stdout.trim());
  const json = isTable(parsed) ? parsed : {};
  const specific = isTable(json.hookSpecificOutput) ? json.hookSpecificOutput : {};
  const decision = String(specific.permissionDecision ?? json.decision).toLowerCase();
  const reason = textOf(specific.permissionDecisionReason) ?? textOf(json.reason) ?? textOf(json.stopReason);
  const halts = json.continue === false;
  const rest = { halts, context: textOf(specific.additionalContext), message: textOf(json.systemMessage) };
  if (code === 2) return { ...rest, objection: textOf(stderr) ?? reason ?? textOf(stdout) ?? NO_REASON };
  if (halts || decision === 'deny' || decision === 'block') return { ...rest, objection: reason ?? NO_REASON };
  // To run the call as it stands would pass over what the hook found wrong with it.
  if (isTable(specific.updatedInput))
    return { ...rest, objection: `Make the call again, changed to: ${JSON.stringify(specific.updatedInput)}` };
  return decision === 'ask' ? { ...rest, question: reason ?? NO_REASON } : rest;
}
