import { type ApprovalRequest, HeddleError, isTable, type Permission, toolName } from 'heddle/pack';
import { mcpServerOf } from '../../lib/mcp-names.ts';
import { HOST_FORMS, isHostPattern } from '../../lib/network/host-patterns.ts';
import { mayFollow, prefixOf } from './command-prefixes.ts';

const TOKEN =
  /[ \t]+|(&&|\|\||[;|\n])|2>&1(?=\s|$|[;|])|((?:[\p{L}\p{N}_@%+=:,./-]|'[^']*'|"[^"$`\\!]*")+)(?=[\s;|&]|$)/uy;

/**
 * The words of each simple command in a shell line. It knows only plain words, quotes and the operators that join
 * commands. Anything else, such as a substitution, a glob or a redirection, gives undefined, and is asked about.
 */
export function parseCommand(line: string): string[][] | undefined {
  const parts: string[][] = [[]];
  const token = new RegExp(TOKEN);
  while (token.lastIndex < line.length) {
    const match = token.exec(line);
    if (!match) return undefined;
    const [, operator, word] = match;
    if (operator) parts.push([]);
    if (word) parts.at(-1)?.push(word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  }
  const commands = parts.filter((words) => words.length > 0);
  return commands.length > 0 ? commands : undefined;
}

/** Consent to some calls. A field that is absent puts no limit on them. */
export interface Rule {
  /** A tool, or an MCP server for all of its tools. */
  readonly command?: string;
  readonly permissions?: readonly Permission[];
  /** The words of one simple shell command. With `more`, any may follow. */
  readonly words?: readonly string[];
  readonly more?: boolean;
  /** As `more`, but not words that would make the command run another program. A prompt offers such a rule. */
  readonly prefix?: boolean;
  /** Hosts that any sandboxed command may connect to. Such a rule covers no call. */
  readonly host?: string;
  /** The whole input, as JSON. */
  readonly input?: string;
}

const SHELL = 'shell';
/** Stands where another rule has its tool, so that nothing takes a host's rule for one about every tool. */
const HOST = 'host:';

/** Reads a rule as a person writes it: a tool's name, `mcp__SERVER`, `overwrite`, `host:HOST`, `COMMAND [*]`, or `network: COMMAND [*]`. */
export function parseRule(text: string, isTool: (name: string) => boolean): Rule {
  const rule = text.trim();
  if (rule === 'overwrite') return { permissions: ['overwrite'] };
  if (rule.toLowerCase().startsWith(HOST)) {
    const host = rule.slice(HOST.length).trim().toLowerCase();
    if (isHostPattern(host)) return { command: HOST, host };
    throw new HeddleError('invalid_config', `"${text}" is not a rule. After "host:" comes ${HOST_FORMS}.`);
  }
  if (isTool(rule) || mcpServerOf(rule)) return { command: toolName(rule) };
  if (/^(network:\s*)?mcp__/i.test(rule)) {
    const forms = 'Write mcp__SERVER for all of its tools, or mcp__SERVER__TOOL, as "heddle mcp list" spells them.';
    throw new HeddleError('invalid_config', `"${text}" is not a rule. ${forms}`);
  }
  const [, network, line = '', more] = /^(network:\s*)?(.*?)(\s\*)?$/s.exec(rule) ?? [];
  const [words, ...others] = parseCommand(line) ?? [];
  if (words && others.length === 0)
    return { command: SHELL, words, more: more !== undefined, permissions: network ? ['network'] : undefined };
  const forms =
    'A rule is a tool\'s name, mcp__SERVER, host:HOST, or one plain command that may end in " *", such as "git push *" or "network: npm install *".';
  throw new HeddleError('invalid_config', `"${text}" is not a rule. ${forms}`);
}

const isAbout = (named: string | undefined, command: string) =>
  named !== undefined && (named === toolName(command) || named === mcpServerOf(command));

/** Whether a rule could cover some call of a command or, given a server's name, of any of its tools. */
export const mentions = (rules: readonly Rule[], command: string): boolean =>
  rules.some((rule) => isAbout(rule.command, command) || mcpServerOf(rule.command ?? '') === command);

/** Whether a rule is about one action or one tool. A class, a whole MCP server and the whole shell are blanket grants. */
export const isSpecific = ({ command, words, input }: Rule): boolean =>
  words !== undefined || input !== undefined || (!!command && command !== SHELL && command !== mcpServerOf(command));

function partsOf({ command, input }: ApprovalRequest): string[][] | undefined {
  return command === SHELL && isTable(input) && typeof input.command === 'string'
    ? parseCommand(input.command)
    : undefined;
}

/** A shell line is covered only if each of its commands is. */
export function covers(rules: readonly Rule[], request: ApprovalRequest): boolean {
  // Only a rule for the shell has ever stood for the network.
  if (request.hosts && request.command !== SHELL) return false;
  const fitting = rules.filter(
    ({ command = toolName(request.command), permissions = request.permissions }) =>
      isAbout(command, request.command) && request.permissions.every((permission) => permissions.includes(permission)),
  );
  if (fitting.some(({ words, input }) => !words && (input === undefined || input === JSON.stringify(request.input))))
    return true;
  const allows = (part: readonly string[]) => (rule: Rule) =>
    rule.words?.every((word, index) => word === part[index]) &&
    (rule.more ||
      rule.words.length === part.length ||
      (rule.prefix && mayFollow(rule.words, part.slice(rule.words.length))));
  return partsOf(request)?.every((part) => fitting.some(allows(part))) ?? false;
}

const startsWith = (words: readonly string[], prefix: readonly string[]) =>
  prefix.every((word, index) => word === words[index]) && mayFollow(prefix, words.slice(prefix.length));

/** The rule to offer a person who is asked about a request. */
export function offerFor(request: ApprovalRequest): NonNullable<ApprovalRequest['rule']> {
  const exactly = (description: string) => ({ description, prefixes: [] });
  if (request.hosts) return exactly(request.hosts.length > 1 ? 'these registries' : String(request.hosts[0]));
  if (request.command !== SHELL) return exactly('this exact call');
  const found = (partsOf(request) ?? []).map(prefixOf);
  const byText = new Map(found.flatMap((prefix) => (prefix ? [[`\`${prefix.join(' ')}\``, prefix] as const] : [])));
  if (byText.size === 0) return exactly('this exact command');
  const others = found.includes(undefined) ? ', and the rest as it stands,' : '';
  const description = `commands that start with ${[...byText.keys()].join(' or ')}${others}`;
  return { description, prefixes: [...byText.values()] };
}

/** The rules that cover a request again: those of its offered `rule` if it has one, and otherwise the narrowest. */
export function rulesFor(request: ApprovalRequest): Rule[] {
  if (request.hosts) return request.hosts.map((host) => ({ command: HOST, host }));
  const base = { command: toolName(request.command), permissions: request.permissions };
  const ruleFor = (words: readonly string[]): Rule => {
    const prefix = request.rule?.prefixes.find((each) => startsWith(words, each));
    return prefix ? { ...base, words: prefix, prefix: true } : { ...base, words };
  };
  return partsOf(request)?.map(ruleFor) ?? [{ ...base, input: JSON.stringify(request.input) }];
}

/** What a saved rule allows, in plain words. */
export function describeRule({ command, permissions = [], words, prefix, host, input }: Rule): string {
  if (host) return `Connections to ${host}`;
  if (command !== SHELL) return `${command} with ${input}`;
  const what = words
    ? `${prefix ? 'Commands that start with' : 'The command'} \`${words.join(' ')}\``
    : `The command ${input}`;
  if (permissions.includes('destroy')) return `${what}, outside the sandbox`;
  const reach = [
    permissions.includes('network') && 'with the network',
    permissions.includes('overwrite') && 'changing what undo cannot bring back',
  ];
  return [what, ...reach.filter(Boolean)].join(', ');
}
