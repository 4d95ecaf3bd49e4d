import { kebab, parserFor } from '../../src/front/cli/flags.ts';
import { chatCommand, completionsCommand, SERVER_COMMANDS } from '../../src/front/cli/own-commands.ts';
import { inputSchema, surfacesOf, toJsonSchema, toolName } from '../../src/kernel/index.ts';
import { code, codes, page, plain, table } from './markdown.js';
import { defaultOf, described, typeOf } from './schema.js';

const FLAGS = ['Argument or flag', 'Type', 'Default', 'Meaning'];

/** A row for each argument and flag, spelt by the command line's own parser. */
function flagRows(command) {
  const { properties = {}, required = [] } = toJsonSchema(command.input);
  const { parser } = parserFor(command, command.name);
  const positional = command.cli?.positional ?? [];
  const row = (spelling, name, notes = []) => {
    const schema = properties[name];
    const meaning = described(schema.description, `"${name}" of the command "${command.name}"`);
    const fallback = required.includes(name) ? 'required' : defaultOf(schema.default);
    return [spelling, typeOf(schema), fallback, [meaning, ...notes].map(plain).join('. ')];
  };
  const flags = Object.keys(properties).flatMap((name) => {
    const options = parser.options.filter(({ long }) => [`--${kebab(name)}`, `--no-${kebab(name)}`].includes(long));
    if (positional.includes(name) || options.length === 0) return [];
    const notes = options.slice(1).map(({ long, description }) => `${code(long)}: ${description}`);
    const [spelling, type, fallback, meaning] = row(codes(options.map((option) => option.flags)), name, notes);
    return [type === 'boolean' ? [spelling, '', '', meaning] : [spelling, type, fallback, meaning]];
  });
  return [...positional.map((name) => row(code(kebab(name)), name)), ...flags];
}

const classesOf = (command) =>
  `Classes: ${codes(command.permissions)}${command.permissionsFor ? ', and more for some calls' : ''}.`;
const factsOf = (command) => `${classesOf(command)} Surfaces: ${codes(surfacesOf(command))}.`;
const summaryOf = ({ description }) => plain(description.replace(/(?<=\.)\s.*/s, ''));
const linkTo = (name) => `[${code(name)}](#${name.replaceAll(' ', '-')})`;

function commandSection(command, { run, isOwn }) {
  const usage = parserFor(command, command.name).parser.usage();
  const rows = flagRows(command);
  const ofRun = new Set(command === run ? [] : flagRows(run).map(String));
  const shared = rows.filter((row) => ofRun.has(String(row)));
  // A command that shares only a flag or two with `run` reads better with them in its own table.
  const borrowed = shared.length > 3 ? shared : [];
  const names = borrowed.flatMap(([spelling]) => spelling.match(/--[\w-]+/g));
  const own = rows.filter((row) => !borrowed.includes(row));
  return [
    `### ${command.name}`,
    code(`heddle ${command.name} ${usage}`),
    `${plain(command.description)} ${isOwn ? 'The command line carries it out itself.' : factsOf(command)}`,
    table(FLAGS, own),
    names.length > 0 ? `It takes these flags of [\`run\`](#run): ${codes(names)}.` : [],
  ];
}

/** The fields of an argument that is an object, or a list of them, follow it. */
const argumentRows = ({ properties = {}, required = [] }, prefix = '') =>
  Object.entries(properties).flatMap(([name, schema]) => {
    const inner = schema.items ?? schema;
    const type = inner.properties ? (schema.items ? 'list of object' : 'object') : typeOf(schema);
    const fallback = required.includes(name) ? 'required' : defaultOf(schema.default);
    return [
      [code(prefix + name), type, fallback, plain(schema.description)],
      ...argumentRows(inner, `${prefix}${name}${schema.items ? '[]' : ''}.`),
    ];
  });

const toolSection = (command) => [
  `### ${toolName(command.name)}`,
  `> ${plain(command.description)}`,
  `${factsOf(command)}${command.group ? ` Group: ${code(command.group.name)}.` : ''}`,
  table(['Argument', 'Type', 'Default', 'Meaning'], argumentRows(inputSchema(command, 'model'))),
];

export function commandsPage(commands) {
  const own = [
    chatCommand(commands),
    ...Array.from(SERVER_COMMANDS.values(), (command) => command(commands)),
    completionsCommand(),
  ];
  const isOwn = (command) => own.some(({ name }) => name === command.name);
  const registered = commands.filter((command) => !isOwn(command));
  const typed = registered.filter((command) => surfacesOf(command).includes('cli'));
  const listed = [...Map.groupBy([...typed, ...own], ({ name }) => name.split(' ')[0]).values()].flat();
  const rest = registered.filter((command) => !surfacesOf(command).some((name) => name === 'cli' || name === 'model'));
  const run = commands.find(({ name }) => name === 'run');
  const bare = parserFor({ ...run, input: run.input.pick({}), cli: {} }, 'heddle').parser;
  return page(
    'Command reference',
    'the commands in src/',
    `\`heddle\` alone opens [a conversation](../terminal.md), with the flags of [\`chat\`](#chat). \`heddle call NAME\` runs any
command, [the model's tools](tools.md) included. [The command line](../cli.md) has the output and the exit codes.`,
    `A command's [classes](../permissions.md#classes) say what it may do. Its surfaces say who may call it: \`cli\` is a person or
[the library](../library.md), \`model\` the agent, and \`mcp\` and \`http\` the clients of [a server](../servers.md). A flag whose type is a list
is repeated for each item. Where a flag has no default, [the configuration](configuration.md) may give one.`,
    table(
      ['Command', 'Job'],
      listed.map((command) => [linkTo(command.name), summaryOf(command)]),
    ),
    '## Flags of every command',
    table(
      ['Flag', 'Meaning'],
      bare.options.map(({ flags, description }) => [code(flags), plain(description)]),
    ),
    '## Commands',
    listed.map((command) => commandSection(command, { run, isOwn: isOwn(command) })),
    rest.length > 0 ? ['## Commands for servers only', rest.map(toolSection)] : [],
  );
}

export function toolsPage(commands) {
  const tools = commands.filter((command) => surfacesOf(command).includes('model'));
  const groups = [...Map.groupBy(tools, ({ group }) => group?.name).values()].sort(
    ([a], [b]) => Number(!!a.group) - Number(!!b.group),
  );
  return page(
    'Tool reference',
    'the commands in src/',
    `These are the model's tools, in the words that it is given. An argument whose name is enough has no description, since
every word is sent with every request. A run is offered only the tools that [its guards](../permissions.md#classes) allow and that have something
to work on. \`heddle call NAME --help\` shows how to call one yourself. [MCP servers](../mcp.md) and [packs](../packs.md) add more.`,
    table(
      ['Group', 'Offered', 'Tools'],
      groups.map((members) => [
        members[0].group ? code(members[0].group.name) : 'None',
        members[0].group ? `After \`load_tools\`: ${plain(members[0].group.description)}` : 'From the start',
        members.map(({ name }) => linkTo(toolName(name))).join(', '),
      ]),
    ),
    '## Tools',
    groups.flat().map(toolSection),
  );
}
