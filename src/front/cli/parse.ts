import { CommanderError } from 'commander';
import { type Command, HeddleError, surfacesOf, toolName } from '../../kernel/index.ts';
import { columns, indent } from '../../lib/format.ts';
import { closest, suggest } from '../../lib/suggest.ts';
import type { Program, Shared } from '../program.ts';
import { kebab, parserFor, placeFlags } from './flags.ts';
import { chatCommand, completionsCommand, SERVER_COMMANDS, SHELLS, setupCommand } from './own-commands.ts';

export interface Invocation {
  readonly kind: 'invoke';
  readonly command: Command;
  readonly input: Record<string, unknown>;
  readonly shared: Shared;
}

type CommandRequest = { readonly kind: 'print'; readonly text: string } | Invocation;

/** A front end is a server's name, "chat", or "terminal" for the best conversation that the terminal can show. */
type Request = CommandRequest | (Omit<Invocation, 'kind'> & { readonly kind: 'start'; readonly frontEnd: string });

const CALL = ['call <name>', "Run any command directly, the model's tools included."];

const usageError = (message: string) => new HeddleError('invalid_input', message);

export class NoSuchCommand extends HeddleError {
  constructor(name: string, advice: string) {
    super('invalid_input', `There is no command "${name}". ${advice}`);
  }
}

const isHelp = (word: string | undefined) => word === '--help' || word === '-h';
/** Commands that share a first word stay together, whichever packs they come from. */
const listing = (commands: readonly Command[]) =>
  [...Map.groupBy(commands, ({ name }) => name.split(' ')[0]).values()]
    .flat()
    .map(({ name, description }) => [name, description.replace(/(?<=\.) .*/s, '')]);

const isOffered = (command: Command) => surfacesOf(command).includes('cli');

/** All that a person can name on the command line, but for "call". */
const withOwn = (commands: readonly Command[]): Command[] => [
  chatCommand(commands),
  setupCommand(),
  ...commands.filter(isOffered),
  ...Array.from(SERVER_COMMANDS.values(), (command) => command(commands)),
  completionsCommand(),
];

function overview(commands: readonly Command[]): string {
  return `Heddle drives a goal to an answer, using a codebase or any other folder.

Usage: heddle ["GOAL"] [--resume [ID]] [options]   Talk with it, at a terminal
       heddle <command> [options]

${indent(columns([...listing(withOwn(commands)), CALL]))}

For example: heddle run "What does this project do?"
"heddle <command> --help" shows a command's options, and "heddle --version" the version.`;
}

/** The command whose name is the longest run of words at the start, and the words after it. */
export function findCommand(words: readonly string[], commands: readonly Command[]): [Command, string[]] | undefined {
  for (let count = Math.min(words.length, 4); count > 0; count--) {
    const name = toolName(words.slice(0, count).join(' '));
    const command = commands.find((candidate) => toolName(candidate.name) === name);
    if (command) return [command, words.slice(count)];
  }
  return undefined;
}

function parseCommand(
  command: Command,
  words: readonly string[],
  prefix: string,
  all: readonly Command[] = [],
): CommandRequest {
  const title = prefix + command.name;
  let help = '';
  const { parser, readInput } = parserFor(command, title);
  parser.exitOverride().configureOutput({
    writeOut: (text) => {
      help += text;
    },
    writeErr() {},
  });

  try {
    // A goal may be a list that starts with "- ". The parser would take it for a flag, unless a space comes first.
    const isValue = (index: number) =>
      parser.options.some(({ long, required }) => required && long === words[index - 1]);
    parser.parse(
      words.map((word, index) => (/^-+\s/.test(word) && !isValue(index) ? ` ${word}` : word)),
      { from: 'user' },
    );
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return { kind: 'print', text: help.trimEnd() };
    if (error.code === 'commander.excessArguments') {
      const under = all.filter(({ name }) => name.startsWith(`${command.name} `)).map(({ name }) => prefix + name);
      const advice = [
        parser.registeredArguments.length > 0 && 'Put quotes around a value that has spaces in it.',
        `The form is: ${title} ${parser.usage()}.`,
        under.length > 0 && `See also: ${under.join(', ')}.`,
      ];
      throw usageError(`Too many arguments for "${title}". ${advice.filter(Boolean).join(' ')}`);
    }
    const problem = error.message
      .replace(/^error: (.)/, (_, first: string) => first.toUpperCase())
      .replace(/\n\((.*)\)$/, '. $1');
    throw usageError(`${problem}${/[.?]$/.test(problem) ? '' : '.'} See "${title} --help".`);
  }
  return { kind: 'invoke', command, input: readInput(), shared: parser.opts<Shared>() };
}

export function parseWords(words: readonly string[], commands: readonly Command[], prefix: string): CommandRequest {
  const found = findCommand(words, commands);
  if (found) return parseCommand(...found, prefix, commands);

  const [first = '', second] = words;
  const group = commands.filter(({ name }) => name.startsWith(`${first} `));
  if (group.length > 0) {
    if (second === undefined || isHelp(second))
      return { kind: 'print', text: `Usage: ${prefix}${first} <command>\n\n${indent(columns(listing(group)))}` };
    const names = group.map(({ name }) => name.slice(first.length + 1));
    throw new NoSuchCommand(`${first} ${second}`, suggest(second, names));
  }
  if (first.startsWith('-'))
    throw usageError(
      'The command comes first, and its flags after it, as in: heddle run "GOAL" --json. See "heddle --help".',
    );
  const meant = commands.filter(({ name }) => name.endsWith(` ${first}`)).map(({ name }) => `"${prefix}${name}"`);
  if (meant.length > 0) throw new NoSuchCommand(first, `Did you mean ${meant.join(' or ')}?`);
  const near = closest(first, [
    ...commands.map(({ name }) => name.replace(/ .*/, '')),
    'call',
    'chat',
    'completions',
    'setup',
    ...SERVER_COMMANDS.keys(),
  ]);
  const advice = near
    ? `Did you mean "${near}"?`
    : `To work on a goal, put it in quotes: heddle run "GOAL". "${prefix}--help" lists the commands.`;
  throw new NoSuchCommand(first, advice);
}

/** Whether a command's name comes where no flag's value could. */
const namesCommand = (words: readonly string[], commands: readonly Command[]) =>
  words.some(
    (_, at) =>
      findCommand(words.slice(at), commands) &&
      !/^--(resume|session|mode|add-dir|workspace|allow)$/.test(words[at - 1] ?? ''),
  );

/** A lone word is more likely a mistyped command, or one of a pack that is missing, and must not start a run. */
const isGoal = (word: string) => !/^(-\S.*|[\w.-]*)$/s.test(word);

/** A conversation is asked for by "chat", or by a goal or flags with no command. */
function conversationFor(request: CommandRequest, frontEnd: 'chat' | 'terminal'): Request {
  if (request.kind === 'print') return request;
  if (request.shared.json) throw usageError('A conversation has no --json. For events, use: heddle run --json "GOAL"');
  return { ...request, kind: 'start', frontEnd };
}

function parseSetup(words: readonly string[], isAttended: boolean): Request {
  const request = parseCommand(setupCommand(), words, 'heddle ');
  if (request.kind === 'print') return request;
  if (!isAttended || request.shared.json)
    throw usageError(
      '"heddle setup" needs a terminal. In a script, use: heddle config set models.default PROVIDER/NAME',
    );
  return { ...request, kind: 'start', frontEnd: 'terminal', input: { setUpOnly: true } };
}

function parseServer(server: Command, words: readonly string[], commands: readonly Command[]): Request {
  const request = parseCommand(server, words, 'heddle ', commands);
  if (request.kind === 'print') return request;
  const [issue] = server.input.safeParse(request.input).error?.issues ?? [];
  if (issue) throw usageError(`--${kebab(String(issue.path[0]))}: ${issue.message.replace(/^Invalid input: /, '')}.`);
  return { ...request, kind: 'start', frontEnd: server.name };
}

async function parseCall(words: readonly string[], program: Program): Promise<Request> {
  const [first] = words;
  const { commands } = program;
  if (first === undefined || isHelp(first))
    return {
      kind: 'print',
      text: `Usage: heddle call <name> [--argument value]...\n\n${indent(columns(listing(commands)))}`,
    };
  try {
    return parseWords(words, commands, 'heddle call ');
  } catch (refusal) {
    if (findCommand(words, commands)) throw refusal;
    // A source may have a command that is not registered, and only then are its flags known.
    await using host = program.open(placeFlags(words));
    const command = await host.find(first);
    if (!command) throw refusal;
    return parseWords(words, [command], 'heddle call ');
  }
}

async function parseCompletions(words: readonly string[], commands: readonly Command[]): Promise<Request> {
  const request = parseCommand(completionsCommand(), words, 'heddle ');
  if (request.kind === 'print') return request;
  const shell = SHELLS.find((name) => name === String(request.input.shell).toLowerCase());
  if (!shell) throw usageError(`Name one of these shells: ${SHELLS.join(', ')}.`);
  const { completionsFor } = await import('./completions.ts');
  return { kind: 'print', text: completionsFor(shell, chatCommand(commands), withOwn(commands)) };
}

/** Reads a command line. Only the command that is named has its flags worked out, which keeps start-up short. */
export async function parse(argv: readonly string[], program: Program, isAttended: boolean): Promise<Request> {
  const { commands, version } = program;
  const [first, ...rest] = argv;
  const offered = commands.filter(isOffered);
  if (['--version', '-v', '-V'].includes(first ?? '') || (first === 'version' && !findCommand(argv, offered)))
    return { kind: 'print', text: version };
  if (first === 'help' && rest.length > 0) return parse([...rest, '--help'], program, isAttended);
  if (first === 'setup' && !findCommand(argv, offered)) return parseSetup(rest, isAttended);
  if (first === 'completions') return parseCompletions(rest, commands);
  const server = !findCommand(argv, offered) && SERVER_COMMANDS.get(first ?? '');
  if (server) return parseServer(server(commands), rest, offered);
  if (first === 'chat') return conversationFor(parseCommand(chatCommand(commands), rest, 'heddle '), 'chat');
  const hasNoCommand = (word: string) =>
    isGoal(word) ? !findCommand(argv, offered) : word.startsWith('--') && !isHelp(word) && !namesCommand(argv, offered);
  if (first === undefined ? isAttended : hasNoCommand(first)) {
    // A goal from a script, or with something piped in, is one run.
    const request = parseCommand(chatCommand(commands), argv, 'heddle ');
    const isOneRun = request.kind === 'invoke' && request.input.goal && (!isAttended || request.shared.json);
    return isOneRun ? parseWords(['run', ...argv], offered, 'heddle ') : conversationFor(request, 'terminal');
  }
  if (first === undefined || first === 'help' || isHelp(first)) return { kind: 'print', text: overview(commands) };
  return first === 'call' ? parseCall(rest, program) : parseWords(argv, offered, 'heddle ');
}
