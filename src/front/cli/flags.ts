import { Argument, InvalidArgumentError, Option, Command as Parser } from 'commander';
import { type Command, isTable, toJsonSchema } from '../../kernel/index.ts';
import { parseJson } from '../../lib/json.ts';
import type { JsonSchema } from '../../protocol/index.ts';

// Turns a command's input schema into arguments and flags.

/** The flags that every command takes. */
const SHARED = [
  ['--workspace <dir>', 'The folder to work in; by default the enclosing git root, else this folder'],
  ['--trust', "Apply the guarded keys in the workspace's heddle.toml and .mcp.json"],
  ['--json', 'Print JSON'],
  ['--quiet', 'Show no progress'],
  ['--yes', 'Consent to this command itself; never to a call that a model makes'],
] as const;

export const kebab = (name: string): string =>
  name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`).replaceAll('_', '-');

const asSchema = (schema: unknown): JsonSchema => (isTable(schema) ? schema : {});
const alternatives = (schema: JsonSchema): JsonSchema[] => schema.anyOf ?? schema.oneOf ?? [schema];
const allows = (schema: JsonSchema, type: string) =>
  alternatives(schema).some((choice) => [choice.type].flat().includes(type as 'string'));

/** The value that a word on the command line stands for. `invoke` validates it. */
function fromWord(word: string, schema: JsonSchema): unknown {
  if (allows(schema, 'string')) return word;
  if (allows(schema, 'integer') || allows(schema, 'number')) {
    if (word.trim() === '' || !Number.isFinite(Number(word))) throw new InvalidArgumentError('It must be a number.');
    return Number(word);
  }
  return parseJson(word) ?? word;
}

const readerFor = (schema: JsonSchema) => (word: string, before: unknown) =>
  schema.type === 'array'
    ? [...(Array.isArray(before) ? before : []), fromWord(word, asSchema(schema.items))]
    : fromWord(word, schema);

function optionsFor(name: string, schema: JsonSchema): Option[] {
  const flag = kebab(name);
  const { description = '', default: fallback } = schema;
  if (schema.flag === false) return [];
  const negated = typeof schema.negated === 'string' ? schema.negated : undefined;
  if (negated && schema.type === 'boolean')
    return [new Option(`--${flag}`, description), new Option(`--no-${flag}`, negated)];
  if (schema.type === 'boolean') return [new Option(fallback === true ? `--no-${flag}` : `--${flag}`, description)];

  const numeric = allows(schema, 'integer') || allows(schema, 'number');
  const valueName = schema.valueName ?? schema.enum?.join('|') ?? (numeric ? 'n' : 'value');
  const note = schema.type === 'array' ? ' (repeatable)' : fallback === undefined ? '' : ` (${fallback})`;
  const value = schema.bare ? `[${valueName}]` : `<${valueName}>`;
  const option = new Option(`--${flag} ${value}`, description + note).argParser(readerFor(schema));
  const mayBeOff = alternatives(schema).some((choice) => choice.const === false);
  return mayBeOff ? [option, new Option(`--no-${flag}`, negated ?? `Use no ${flag}`)] : [option];
}

/** A parser of a command's own arguments and of the shared flags, and a function that reads the input back from it. */
export function parserFor(command: Command, title: string) {
  const parser = new Parser(title).description(command.description).helpOption('-h, --help', 'Show this help');
  const { properties = {}, required = [] } = toJsonSchema(command.input);
  const positional = command.cli?.positional ?? [];
  const attributes = new Map<string, string>();
  const spell = (name: string) => kebab(name) + (asSchema(properties[name]).type === 'array' ? '...' : '');

  for (const name of positional) {
    const schema = asSchema(properties[name]);
    const argument = new Argument(`[${spell(name)}]`, schema.description ?? ' ');
    parser.addArgument(argument.argParser(readerFor(schema)));
  }
  parser.usage(
    [
      '[options]',
      ...positional.map((name) => (required.includes(name) ? `<${spell(name)}>` : `[${spell(name)}]`)),
    ].join(' '),
  );
  for (const [name, schema] of Object.entries(properties)) {
    // An input that has a position can still be given by name, as a model would give it.
    for (const option of optionsFor(name, asSchema(schema))) {
      parser.addOption(option.hideHelp(positional.includes(name)));
      attributes.set(name, option.attributeName());
    }
  }
  for (const [flags, description] of SHARED) {
    const option = new Option(flags, description);
    if (!parser.options.some(({ long }) => long === option.long)) parser.addOption(option);
  }

  const readInput = (): Record<string, unknown> => {
    const byPosition = positional.map((name, index) => [name, parser.processedArgs[index]] as const);
    const byName = Array.from(attributes, ([name, attribute]) => [name, parser.getOptionValue(attribute)] as const);
    return Object.fromEntries([...byPosition, ...byName].filter(([, value]) => value !== undefined));
  };
  return { parser, readInput };
}

/** The flags that say whose settings apply, for when those are needed before the command is known. */
export function placeFlags(words: readonly string[]): { workspace?: string | false; trust: boolean } {
  const flags = words.includes('--') ? words.slice(0, words.indexOf('--')) : words;
  const at = flags.findLastIndex((word) => /^--(workspace(=|$)|no-workspace$)/.test(word));
  const flag = flags[at];
  const named = flag === '--workspace' ? flags[at + 1] : flag?.slice('--workspace='.length);
  // With --base, the trust is for the base's settings. The workspace's may be a stranger's, and could name a pack.
  const trust = flags.includes('--trust') && !flags.some((word) => /^--base(=|$)/.test(word));
  return { workspace: flag === '--no-workspace' ? false : named, trust };
}
