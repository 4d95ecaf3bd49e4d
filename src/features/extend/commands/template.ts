import { type Context, currentSecrets, observationOf, warning } from 'heddle/pack';
import { clip, oneLine } from '../../../lib/clip.ts';
import { wordsOf } from '../../../lib/slash.ts';
import type { Found } from '../skills/skill.ts';

const MAX_COMMANDS = 20;
const MAX_FILES = 20;
const MAX_LENGTH = 30_000;
const SECONDS = 30;

/** A fenced block that opens with "!", or !`command`. */
const INLINE = /^```![ \t]*\n([\s\S]*?)\n```|(?<![\w`])!`([^`\n]+)`/gm;
const PLACEHOLDER = /(?<!\\)\$(?:ARGUMENTS\[\d+\]|\d(?!\d|[.,]\d)|\{\w+\}|[A-Za-z_]\w*)/g;
const QUOTED_OR_PLACEHOLDER = new RegExp(`"(?:\\\\.|[^"\\\\])*"|'[^']*'|${PLACEHOLDER.source}`, 'g');
const MENTION = /(?<=^|[\s(])@([^\s`'"()]*[^\s`'"().,;:!?])/g;

type Values = ReadonlyMap<string, string>;

/** Claude Code counts from $0, but once counted from $1, as Codex does. Only a file of the first kind has a $0. */
function argumentsFor({ body, fields }: Found, rest: string): Values {
  const words = wordsOf(rest);
  const first = /\$0(?!\d|[.,]\d)|\$ARGUMENTS\[/.test(body) ? 0 : 1;
  const named = fields.get('arguments')?.match(/[A-Za-z_]\w*/g) ?? [];
  return new Map([
    ['$ARGUMENTS', rest],
    ...words.map((word, at) => [`$ARGUMENTS[${at}]`, word] as const),
    ...words.map((word, at) => [`$${at + first}`, word] as const),
    ...named.map((name, at) => [`$${name}`, words[at] ?? ''] as const),
  ]);
}

/** Each value goes into a variable, so that the shell never reads it as syntax. */
function withValues(command: string, values: Values): string {
  const assignments: string[] = [];
  const refer = (placeholder: string, quote = '') => {
    const value = values.get(placeholder);
    // In single quotes, $1 is far more likely to be awk's.
    if (value === undefined || (quote && /^\$\d/.test(placeholder))) return placeholder;
    const variable = `heddle_${assignments.length}`;
    assignments.push(`${variable}='${value.replaceAll("'", "'\\''")}'\n`);
    return quote ? `'"\${${variable}}"'` : `\${${variable}}`;
  };
  const filled = command.replace(QUOTED_OR_PLACEHOLDER, (part) =>
    part.replace(PLACEHOLDER, (placeholder) => refer(placeholder, part.startsWith("'") ? "'" : '')),
  );
  return assignments.join('') + filled;
}

/** Calls a tool as the model would. */
async function call(tool: string, input: object, paths: readonly string[], ctx: Context) {
  const secrets = await currentSecrets(ctx, paths);
  const outcome = await ctx.invoke(tool, input);
  const text = clip(secrets.hide(observationOf(ctx.command(tool), outcome)), MAX_LENGTH).trimEnd();
  return { text, hasFailed: outcome.kind === 'failed' };
}

async function outputOf(command: string, values: Values, ctx: Context): Promise<string> {
  const input = { command: withValues(command, values), timeoutSeconds: SECONDS };
  const { text, hasFailed } = await call('shell', input, command.split(/\s+/), ctx);
  if (!hasFailed && !/^\[Exit code [1-9]/m.test(text)) return text === '[Exit code 0.]' ? '(no output)' : text;
  const limits = 'Inline commands run only in the sandbox, and can neither write nor reach the network.';
  ctx.emit(warning(`The inline command "${oneLine(command, 80)}" failed, and the model is told. ${limits}`));
  return `[\`${command}\` failed. ${limits} Run it yourself if you need it.]\n${text}`;
}

/** What is no readable file, such as @alice or @types/node, is only a word. */
async function filesIn(text: string, ctx: Context): Promise<string[]> {
  const paths = [...new Set(Array.from(text.matchAll(MENTION), ([, path]) => path as string))].slice(0, MAX_FILES);
  const blocks: string[] = [];
  for (const path of paths) {
    const { text, hasFailed } = await call('read_file', { path }, [path], ctx);
    if (!hasFailed) blocks.push(`<file path=${JSON.stringify(path)}>\n${text}\n</file>`);
  }
  return blocks;
}

/** The text of a command or a skill, filled in once: nothing in an argument or in a command's output is run. */
export async function fillTemplate(found: Found, rest: string, sessionId: string, ctx: Context): Promise<string> {
  const given = argumentsFor(found, rest);
  const known = {
    CLAUDE_SKILL_DIR: found.folder,
    CLAUDE_PROJECT_DIR: ctx.place.workspace,
    CLAUDE_SESSION_ID: sessionId,
  };
  const values = new Map(given);
  for (const [name, value] of Object.entries(known))
    values.set(`\${${name}}`, value ?? '').set(`$${name}`, value ?? '');
  const fill = (text: string) => text.replace(PLACEHOLDER, (placeholder) => values.get(placeholder) ?? placeholder);

  const { body } = found;
  const prose: string[] = [];
  let [text, end] = ['', 0];
  for (const match of [...body.matchAll(INLINE)].slice(0, MAX_COMMANDS)) {
    prose.push(fill(body.slice(end, match.index)));
    text += `${prose.at(-1)}${await outputOf((match[1] ?? match[2]) as string, values, ctx)}`;
    end = match.index + match[0].length;
  }
  prose.push(fill(body.slice(end)));
  text += prose.at(-1);

  // No word that the person typed may be lost, as one past the last placeholder would be.
  const used = new Set(Array.from(body.match(PLACEHOLDER) ?? [], (placeholder) => given.get(placeholder)));
  const unused =
    rest && !used.has(rest) && !wordsOf(rest).every((word) => used.has(word)) ? [`Arguments: ${rest}`] : [];
  return [text, ...unused, ...(await filesIn([...prose, ...unused].join('\n'), ctx))].join('\n\n');
}
