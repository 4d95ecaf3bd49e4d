import { type Command, HeddleError, surfacesOf, toJsonSchema } from '../../kernel/index.ts';
import type { Outcome } from '../../protocol/index.ts';
import { exitCodeOf, explain, renderValue } from '../cli/explain.ts';
import { findCommand, parseWords } from '../cli/parse.ts';
import type { Conversation } from './conversation.ts';

/** A conversation has its own ways to do these. */
const OWN = ['run', 'resume'];

export const offeredBy = ({ commands }: Conversation): Command[] =>
  commands.filter((command) => surfacesOf(command).includes('cli') && !OWN.includes(command.name));

/** Quotes group words only at a word's start, so an apostrophe is just a letter. */
export const wordsOf = (line: string): string[] =>
  Array.from(
    line.matchAll(/"([^"]*)"(?=\s|$)|'([^']*)'(?=\s|$)|\S+/g),
    ([all, double, single]) => double ?? single ?? all,
  );

/** A command that takes one text, such as a question, takes all the words before its flags as that. */
function joinText(words: readonly string[], commands: readonly Command[]): readonly string[] {
  const [command, rest = []] = findCommand(words, commands) ?? [];
  const [only, ...others] = command?.cli?.positional ?? [];
  const schema = command && only && others.length === 0 && toJsonSchema(command.input).properties?.[only];
  const flags = rest.findIndex((word) => word.startsWith('--'));
  const text = flags === -1 ? rest : rest.slice(0, flags);
  if (typeof schema !== 'object' || schema.type !== 'string' || text.length < 2) return words;
  return [...words.slice(0, words.length - rest.length), text.join(' '), ...rest.slice(text.length)];
}

export function report(outcome: Outcome, command: Command | undefined, { view }: Conversation): void {
  if (outcome.kind === 'failed') view.say(explain(outcome, command), 'error');
  else if (outcome.kind === 'nothing') view.say(outcome.reason, 'dim');
  else {
    const text = renderValue(command, outcome.value);
    view.print(text, text.startsWith('diff --git ') ? 'patch' : 'plain');
    const summary = command?.cli?.summary?.(outcome.value);
    if (summary) view.say(summary, 'dim');
  }
}

/** Runs a command and shows its outcome. With `yes`, the person has consented by typing it. */
export async function perform(name: string, input: object, conversation: Conversation, yes = false): Promise<Outcome> {
  conversation.isConsented = yes;
  try {
    const outcome = await conversation.invoke(name, input);
    report(outcome, conversation.command(name), conversation);
    conversation.exitCode = exitCodeOf(outcome, conversation.command(name), input);
    return outcome;
  } finally {
    conversation.isConsented = false;
  }
}

/** Any command of the registry, a pack's too, with the arguments that it takes on the command line. */
export async function runRegistered(words: readonly string[], conversation: Conversation): Promise<void> {
  const commands = offeredBy(conversation);
  const request = parseWords(joinText(words, commands), commands, '/');
  if (request.kind === 'print') return conversation.view.print(request.text);
  const { command, input, shared } = request;
  if (Object.entries(input).some(([name, value]) => value === '-' && name !== 'out'))
    throw new HeddleError('invalid_input', 'Nothing can be piped in here. Give the text or a file in place of "-".');
  await perform(command.name, input, conversation, shared.yes);
}
