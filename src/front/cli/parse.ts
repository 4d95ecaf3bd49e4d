import { CommanderError, Option, Command as Parser } from 'commander';
import { type Command, closest, HeddleError, suggest, surfacesOf, toolName } from '../../kernel/index.ts';
import { columns, indent } from '../../text/format.ts';
import { declareInput } from './flags.ts';

/** The flags that every command takes. */
export interface Shared {
  readonly json?: boolean;
  readonly quiet?: boolean;
  readonly yes?: boolean;
  readonly trust?: boolean;
  readonly workspace?: string | false;
}

export type Request =
  | { readonly kind: 'print'; readonly text: string }
  | {
      readonly kind: 'invoke';
      readonly command: Command;
      readonly input: Record<string, unknown>;
      readonly shared: Shared;
    };

const SHARED = [
  ['--workspace <dir>', 'The folder to work in; by default the enclosing git root, else this folder'],
  ['--trust', "Apply the guarded keys in the workspace's heddle.toml"],
  ['--json', 'Print JSON'],
  ['--quiet', 'Show no progress'],
  ['--yes', 'Consent to this command itself; never to a call that a model makes'],
] as const;

const CALL = ['call <name>', "Run any command directly, the model's tools included."];

const usageError = (message: string) => new HeddleError('invalid_input', message);
const isHelp = (word: string | undefined) => word === '--help' || word === '-h';
/** Commands that share a first word stay together, whichever packs they come from. */
const listing = (commands: readonly Command[]) =>
  [...Map.groupBy(commands, ({ name }) => name.split(' ')[0]).values()]
    .flat()
    .map(({ name, description }) => [name, description.replace(/(?<=\.) .*/s, '')]);

function overview(commands: readonly Command[]): string {
  return `Heddle drives a goal to an answer, using a codebase or any other folder.

Usage: heddle <command> [options]

${indent(columns([...listing(commands), CALL]))}

For example: heddle run "What does this project do?"
"heddle <command> --help" shows a command's options, and "heddle --version" the version.`;
}

/** The command whose name is the longest run of words at the start, and the words after it. */
function findCommand(words: readonly string[], commands: readonly Command[]): [Command, string[]] | undefined {
  for (let count = Math.min(words.length, 4); count > 0; count--) {
    const name = toolName(words.slice(0, count).join(' '));
    const command = commands.find((candidate) => toolName(candidate.name) === name);
    if (command) return [command, words.slice(count)];
  }
  return undefined;
}

function parseCommand(command: Command, words: readonly string[], prefix: string): Request {
  const title = `${prefix} ${command.name}`;
  let help = '';
  const parser = new Parser(title)
    .description(command.description)
    .helpOption('-h, --help', 'Show this help')
    .exitOverride()
    .configureOutput({
      writeOut: (text) => {
        help += text;
      },
      writeErr() {},
    });
  const readInput = declareInput(parser, command);
  for (const [flags, description] of SHARED) {
    const option = new Option(flags, description);
    if (!parser.options.some(({ long }) => long === option.long)) parser.addOption(option);
  }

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
      throw usageError(`Too many arguments for "${title}". Put quotes around a value that has spaces in it.`);
    }
    const problem = error.message
      .replace(/^error: (.)/, (_, first: string) => first.toUpperCase())
      .replace(/\n\((.*)\)$/, '. $1');
    throw usageError(`${problem}${/[.?]$/.test(problem) ? '' : '.'} See "${title} --help".`);
  }
  return { kind: 'invoke', command, input: readInput(), shared: parser.opts<Shared>() };
}

function parseWords(words: readonly string[], commands: readonly Command[], prefix: string): Request {
  const found = findCommand(words, commands);
  if (found) return parseCommand(...found, prefix);

  const [first = '', second] = words;
  const group = commands.filter(({ name }) => name.startsWith(`${first} `));
  if (group.length > 0) {
    if (second === undefined || isHelp(second))
      return { kind: 'print', text: `Usage: ${prefix} ${first} <command>\n\n${indent(columns(listing(group)))}` };
    const names = group.map(({ name }) => name.slice(first.length + 1));
    throw usageError(`There is no command "${first} ${second}". ${suggest(second, names)}`);
  }
  if (first.startsWith('-'))
    throw usageError(`The command comes first, as in: heddle run ${first} … See "heddle --help".`);
  const near = closest(first, [...commands.map(({ name }) => name.replace(/ .*/, '')), 'call']);
  const advice = near
    ? `Did you mean "${near}"?`
    : `To work on a goal: heddle run "GOAL". "${prefix} --help" lists the commands.`;
  throw usageError(`There is no command "${first}". ${advice}`);
}

/** Reads a command line. Only the command that is named has its flags worked out, which keeps start-up short. */
export function parse(argv: readonly string[], commands: readonly Command[], version: string): Request {
  const [first, ...rest] = argv;
  const offered = commands.filter((command) => surfacesOf(command).includes('cli'));
  if (first === '--version' || first === '-v' || first === '-V') return { kind: 'print', text: version };
  if (first === 'help' && rest.length > 0) return parse([...rest, '--help'], commands, version);
  if (first === undefined || first === 'help' || isHelp(first)) return { kind: 'print', text: overview(offered) };
  if (first !== 'call') return parseWords(argv, offered, 'heddle');
  if (rest.length > 0 && !isHelp(rest[0])) return parseWords(rest, commands, 'heddle call');
  return {
    kind: 'print',
    text: `Usage: heddle call <name> [--argument value]...\n\n${indent(columns(listing(commands)))}`,
  };
}
