import { type ApprovalRequest, HeddleError, isTable, type Permission, toolName } from 'heddle/pack';
import { mcpServerOf } from '../../lib/mcp-names.ts';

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
  /** The whole input, as JSON. */
  readonly input?: string;
}

const SHELL = 'shell';

/** Reads a rule as a person writes it: a tool's name, `mcp__SERVER`, `overwrite`, `COMMAND [*]`, or `network: COMMAND [*]`. */
export function parseRule(text: string, isTool: (name: string) => boolean): Rule {
  const rule = text.trim();
  if (rule === 'overwrite') return { permissions: ['overwrite'] };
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
    'A rule is a tool\'s name, mcp__SERVER, or one plain command that may end in " *", such as "git push *" or "network: npm install *".';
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
  const fitting = rules.filter(
    ({ command = toolName(request.command), permissions = request.permissions }) =>
      isAbout(command, request.command) && request.permissions.every((permission) => permissions.includes(permission)),
  );
  if (fitting.some(({ words, input }) => !words && (input === undefined || input === JSON.stringify(request.input))))
    return true;
  const allows = (part: readonly string[]) => (rule: Rule) =>
    rule.words?.every((word, index) => word === part[index]) && (rule.more || rule.words.length === part.length);
  return partsOf(request)?.every((part) => fitting.some(allows(part))) ?? false;
}

/** The narrowest rules that cover a request again. */
export function rulesFor(request: ApprovalRequest): Rule[] {
  const base = { command: toolName(request.command), permissions: request.permissions };
  return partsOf(request)?.map((words) => ({ ...base, words })) ?? [{ ...base, input: JSON.stringify(request.input) }];
}
