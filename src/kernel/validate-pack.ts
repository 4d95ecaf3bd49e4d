import { suggest } from '../lib/suggest.ts';
import { PERMISSIONS, SURFACES } from '../protocol/index.ts';
import { type Command, surfacesOf, toolName } from './command.ts';
import type { Pack } from './pack.ts';
import { isTable, type Settings } from './settings.ts';

// A pack in JavaScript has had no compiler's check, and a misspelt key may be a guard that never applies.

const keysOf = <T>(all: Record<keyof T, 1>) => Object.keys(all);

const PACK = keysOf<Pack>({ name: 1, apiVersion: 1, settings: 1, commands: 1, provides: 1 });
const COMMAND = keysOf<Command>({
  name: 1,
  description: 1,
  permissions: 1,
  permissionsFor: 1,
  paths: 1,
  mentions: 1,
  target: 1,
  nests: 1,
  resumable: 1,
  confined: 1,
  writesGit: 1,
  group: 1,
  surfaces: 1,
  available: 1,
  input: 1,
  run: 1,
  render: 1,
  observe: 1,
  cli: 1,
});
const CLI = keysOf<NonNullable<Command['cli']>>({
  positional: 1,
  stdin: 1,
  piped: 1,
  events: 1,
  verbatim: 1,
  summary: 1,
  exitCode: 1,
});
const SETTINGS = keysOf<Settings>({
  section: 1,
  schema: 1,
  env: 1,
  implies: 1,
  pinned: 1,
  joined: 1,
  needsTrust: 1,
  isSecret: 1,
  secretsIn: 1,
  supersedes: 1,
  mistakeInName: 1,
  effects: 1,
  scripts: 1,
  sharedFile: 1,
});

// 64 characters is the shortest limit that a provider puts on a tool's name.
const COMMAND_NAME = /^(?=.{1,64}$)[a-z][\w-]*( [a-z][\w-]*)*$/;

export function flawOf(command: Command): string | undefined {
  if (!COMMAND_NAME.test(command.name ?? '')) {
    return 'needs a name of at most 64 characters: words of letters, digits, "_" and "-" that start in lower case';
  }
  if (!command.description?.trim()) return 'has no description';
  if (!Array.isArray(command.permissions) || command.permissions.length === 0) {
    return `declares no permissions. Give it one or more of: ${PERMISSIONS.join(', ')}`;
  }
  const permission = command.permissions.find((name) => !PERMISSIONS.includes(name));
  if (permission) return `has the unknown permission "${permission}". The classes are: ${PERMISSIONS.join(', ')}`;
  const surface = surfacesOf(command).find((name) => !SURFACES.includes(name));
  if (surface) return `has the unknown surface "${surface}". The surfaces are: ${SURFACES.join(', ')}`;
  if (!command.input?.shape || !command.input.toJSONSchema) return 'needs a Zod object (4.2 or later) as its input';
  if (typeof command.run !== 'function') return 'has no run function';
  return undefined;
}

/** The command line carries these out itself. */
const RESERVED = ['help', 'call', 'chat', 'completions', 'serve', 'mcp', 'acp', 'worker'];

function stray(what: string, given: readonly unknown[], known: readonly string[]): string | undefined {
  const word = given.map(String).find((other) => !known.includes(other));
  return word === undefined ? undefined : `has the unknown ${what} "${word}". ${suggest(word, known)}`;
}

function inInputs({ cli = {}, input }: Command): string | undefined {
  if (!isTable(cli as unknown) || !Array.isArray(cli.positional ?? []))
    return 'needs a list of its inputs, as in cli: { positional: ["path"] }.';
  const inputs = Object.keys(input.shape);
  return (
    stray('"cli" key', Object.keys(cli), CLI) ??
    stray('positional input', cli.positional ?? [], inputs) ??
    stray('stdin input', cli.stdin === undefined ? [] : [cli.stdin], inputs)
  );
}

const isTyped = (command: Command) => surfacesOf(command).includes('cli');

function inName(command: Command, builtIn: readonly Command[]): string | undefined {
  if (!isTyped(command)) return undefined;
  const [first = ''] = command.name.split(' ');
  if (RESERVED.includes(first)) return `starts with "${first}", which the command line keeps for itself. Rename it.`;
  const above = builtIn.find(
    (other) =>
      other.cli?.positional?.length && isTyped(other) && toolName(command.name).startsWith(`${toolName(other.name)}_`),
  );
  return above && `would be mistaken for "heddle ${above.name}" with an argument. Rename it.`;
}

/** What is wrong with a pack whose parts are well formed, as the rest of a sentence about it. */
export function mistakeIn(pack: Pack, builtIn: readonly Command[]): string | undefined {
  for (const command of pack.commands ?? []) {
    const mistake = stray('key', Object.keys(command), COMMAND) ?? inInputs(command) ?? inName(command, builtIn);
    if (mistake) return `has a command "${command.name}" that ${mistake}`;
  }
  for (const settings of pack.settings ?? []) {
    const mistake = stray('key', Object.keys(settings), SETTINGS);
    if (mistake) return `has a section [${settings.section}] that ${mistake}`;
  }
  const lifetimes = (pack.provides ?? []).map(({ lifetime }) => lifetime);
  return stray('key', Object.keys(pack), PACK) ?? stray('lifetime', lifetimes, ['host', 'run']);
}
