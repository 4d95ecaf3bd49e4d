import { type Context, isTable, type NamedCall, TASKS_TOOL } from 'heddle/pack';

// The names that models have learnt from Claude Code, Codex and pi, where they can mean only one thing here.

type Input = Record<string, unknown>;

interface Aliases {
  /** Other names of the tool, in lower case. */
  readonly tools?: readonly string[];
  /** Other names of each argument. */
  readonly args: Readonly<Record<string, readonly string[]>>;
  /** Arguments that change nothing about what a call does. */
  readonly dropped?: readonly string[];
  /** For what differs in more than its name. `called` is the tool's name as the model wrote it. */
  adapt?(input: Input, called: string, ctx: Context): Input;
}

const PATH = ['file_path', 'filePath', 'notebook_path'];
const EDIT = {
  path: PATH,
  old: ['old_string', 'oldText', 'oldString', 'old_str'],
  new: ['new_string', 'newText', 'newString', 'new_str'],
  all: ['replace_all', 'replaceAll'],
};

/** A timeout above this cannot be in seconds. */
const MAX_SECONDS = 3600;

const EXTENSIONS: Readonly<Record<string, string>> = {
  js: '{js,jsx,mjs,cjs,vue}',
  ts: '{ts,tsx,mts,cts}',
  py: '{py,pyi}',
  rust: 'rs',
  go: 'go',
  java: 'java',
  json: 'json',
  md: '{md,markdown,mdx}',
};

const isTexts = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((item) => typeof item === 'string');
const quote = (word: string) => (/^[\w./:@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** An alias beside the real name is left as it is, for the usual error. */
function renamed(input: Input, args: Aliases['args']): Input {
  const result = { ...input };
  for (const [name, aliases] of Object.entries(args)) {
    const alias = aliases.find((other) => other in result);
    if (!alias || (result[name] ?? null) !== null) continue;
    result[name] = result[alias];
    delete result[alias];
  }
  // A call is shown by its first argument.
  const [first = ''] = Object.keys(args);
  return first in result && Object.keys(args).some((name) => name in result && !(name in input))
    ? { [first]: result[first], ...result }
    : result;
}

/** Claude Code's NotebookEdit. To `edit_file`, the line "[Cell 3]" is that whole cell, and "[Cell 0]" the place before the first. */
function adaptCellEdit(given: Input): Input {
  const { cell_id, cell_number, new_source = '', cell_type, edit_mode = 'replace', ...input } = given;
  const isInsert = edit_mode === 'insert';
  // Its older form counts from 0, and inserts before the cell that it names.
  const cell =
    cell_id ?? (cell_number === undefined ? (isInsert ? 0 : undefined) : Number(cell_number) + (isInsert ? 0 : 1));
  if (cell === undefined || typeof new_source !== 'string') return given;
  const old = `[Cell ${cell}]`;
  const typed = (type: unknown) => `[Cell: ${type}]\n${new_source}`;
  if (isInsert) return { ...input, old, new: `${old}\n${typed(cell_type ?? 'code')}` };
  if (edit_mode === 'delete') return { ...input, old, new: '' };
  return edit_mode === 'replace' ? { ...input, old, new: cell_type ? typed(cell_type) : new_source || '\n' } : given;
}

/** Claude Code asks for a PDF's pages as a text. A range is left for the usual error. */
function adaptRead(given: Input): Input {
  const { pages, page = pages, ...input } = given;
  return /^\d+$/.test(String(page)) && !('look' in input) ? { ...input, look: Number(page) } : given;
}

function adaptEdit({ edits, ...input }: Input, called: string): Input {
  if (called.toLowerCase() === 'notebookedit') return adaptCellEdit(input);
  const each = (list: unknown[]) => list.map((edit) => (isTable(edit) ? renamed(edit, EDIT) : edit));
  if (edits === undefined) return Array.isArray(input.more) ? { ...input, more: each(input.more) } : input;
  const [first, ...more] = Array.isArray(edits) ? each(edits) : [];
  if (!isTable(first) || 'old' in input || 'more' in input) return { ...input, edits };
  // There, an edit with no path is of the call's own file, whatever the one before it was of.
  const placed = more.map((edit) => (isTable(edit) && input.path ? { path: input.path, ...edit } : edit));
  return { ...input, ...first, ...(more.length > 0 && { more: placed }) };
}

function adaptShell({ timeout, timeout_ms, workdir, ...input }: Input, called: string, { place }: Context): Input {
  if (isTexts(input.command)) {
    const [program = '', flag = '', script, ...rest] = input.command;
    const isScript = /^(\/bin\/)?(ba)?sh$/.test(program) && /^-l?c$/.test(flag) && script && rest.length === 0;
    input.command = isScript ? script : input.command.map(quote).join(' ');
  }
  if (typeof workdir === 'string' && typeof input.command === 'string' && !['', '.', place.workspace].includes(workdir))
    input.command = `cd -- ${quote(workdir)} || exit\n${input.command}`;
  const limit = Number(timeout_ms ?? timeout);
  const isMs = timeout_ms !== undefined || called === 'Bash' || limit > MAX_SECONDS;
  if (limit > 0) input.timeoutSeconds ??= Math.min(isMs ? limit / 1000 : limit, MAX_SECONDS);
  return input;
}

function adaptGrep(given: Input): Input {
  const { ignoreCase, literal, output_mode, '-A': after, '-B': before, ...input } = given;
  if (typeof input.pattern === 'string') {
    const pattern = literal ? input.pattern.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') : input.pattern;
    input.pattern = ignoreCase ? `(?i)${pattern}` : pattern;
  }
  if (after || before) input.context = Math.max(...[after, before, input.context].map((lines) => Number(lines ?? 0)));
  if (output_mode === 'files_with_matches' || output_mode === 'count') input.count = true;
  if (isTexts(input.path)) Object.assign(input, { path: input.path[0], morePaths: input.path.slice(1) });
  if (typeof input.type === 'string' && Object.hasOwn(EXTENSIONS, input.type) && !input.glob) {
    input.glob = `*.${EXTENSIONS[input.type]}`;
    delete input.type;
  }
  if (input.multiline === false) delete input.multiline;
  if (input.limit === 0) delete input.limit;
  return input;
}

function adaptTasks(input: Input): Input {
  if (!Array.isArray(input.tasks)) return input;
  const plain = ({ activeForm: _, id: _id, priority: _priority, ...task }: Input) =>
    renamed(task, { text: ['content', 'step'] });
  return { ...input, tasks: input.tasks.map((task) => (isTable(task) ? plain(task) : task)) };
}

/** Claude Code's general sub-agent is a helper with no instructions of its own. */
function adaptDelegate({ subagent_type: agent, ...input }: Input): Input {
  return agent === undefined || agent === 'general-purpose' ? input : { ...input, agent: input.agent ?? agent };
}

const ALIASES: Readonly<Record<string, Aliases>> = {
  read_file: { tools: ['read', 'notebookread'], args: { path: PATH }, adapt: adaptRead },
  write_file: { tools: ['write'], args: { path: PATH, content: ['file_text'] } },
  edit_file: { tools: ['edit', 'multiedit', 'notebookedit'], args: EDIT, adapt: adaptEdit },
  apply_patch: { args: { input: ['patch', 'patchText'] } },
  list_files: { tools: ['glob', 'find', 'ls'], args: { glob: ['pattern'], path: ['dir_path'] }, dropped: ['limit'] },
  grep: {
    args: {
      pattern: [],
      path: ['paths'],
      glob: ['include'],
      context: ['-C'],
      ignoreCase: ['-i'],
      limit: ['head_limit'],
    },
    dropped: ['-n'],
    adapt: adaptGrep,
  },
  shell: {
    tools: ['bash', 'shell_command', 'exec_command'],
    args: { command: ['cmd'], background: ['run_in_background'], unsandboxed: ['dangerouslyDisableSandbox'] },
    dropped: ['description', 'justification', 'yield_time_ms', 'max_output_tokens', 'login'],
    adapt: adaptShell,
  },
  [TASKS_TOOL]: {
    tools: ['todowrite', 'update_plan'],
    args: { tasks: ['todos', 'plan'] },
    dropped: ['explanation'],
    adapt: adaptTasks,
  },
  delegate: { tools: ['task', 'agent'], args: { task: ['prompt'] }, dropped: ['description'], adapt: adaptDelegate },
  // The model gets the page itself, so it can answer its own question about it.
  fetch: { tools: ['webfetch'], args: {}, dropped: ['prompt'] },
  web_search: { tools: ['websearch'], args: {} },
};

/** The whole of a command that only hands a patch over, in a here-document or as one quoted word. */
const PATCH_COMMAND =
  /^\s*apply_?patch\s+(?:<<\s*(['"]?)(\w+)\1[ \t]*\r?\n(?<document>(?:(?!\n\2\r?\n).)*)\n\2|'(?<word>[^']*)')\s*$/s;

/** The call that a model meant by one in another agent's words. */
export function translateCall({ name: called, input: given }: NamedCall, ctx: Context): NamedCall | undefined {
  const lower = called.toLowerCase();
  const [name, aliases] =
    Object.entries(ALIASES).find(([real, { tools }]) => real === lower || tools?.includes(lower)) ?? [];
  // A pack's own tool of that name comes first.
  if (!name || !aliases || (name !== called && ctx.command(called))) return undefined;
  const kept = Object.entries(renamed(given, aliases.args)).filter(([key]) => !aliases.dropped?.includes(key));
  const input = aliases.adapt?.(Object.fromEntries(kept), called, ctx) ?? Object.fromEntries(kept);
  const patch = name === 'shell' && typeof input.command === 'string' && PATCH_COMMAND.exec(input.command)?.groups;
  return patch ? { name: 'apply_patch', input: { input: patch.document ?? patch.word } } : { name, input };
}
