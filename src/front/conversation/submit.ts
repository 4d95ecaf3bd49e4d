import { type Command, HeddleError, toFailure, toJsonSchema } from '../../kernel/index.ts';
import { isAboutPath, nameMeant, slashIn, wordsOf } from '../../lib/slash.ts';
import { closest } from '../../lib/suggest.ts';
import { findCommand, parseWords } from '../cli/parse.ts';
import type { Start } from '../program.ts';
import { approvePlan } from './approve-plan.ts';
import { findModels } from './choose-model.ts';
import type { Conversation } from './conversation.ts';
import { describeClash, findCustom, registeredIn } from './custom-commands.ts';
import { openSession } from './open-session.ts';
import { offerSetUp, setUpAndLeave } from './set-up.ts';
import { SLASH_COMMANDS } from './slash-commands.ts';

// What a line that a person enters means: a message, a slash command, or a shell command after "!".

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

/** Any command of the registry, a pack's too, with the arguments that it takes on the command line. */
async function runRegistered(words: readonly string[], conversation: Conversation): Promise<void> {
  const commands = conversation.offered;
  const request = parseWords(joinText(words, commands), commands, '/');
  if (request.kind === 'print') return conversation.view.print(request.text);
  const { command, input, shared } = request;
  if (Object.entries(input).some(([name, value]) => value === '-' && name !== 'out'))
    throw new HeddleError('invalid_input', 'Nothing can be piped in here. Give the text or a file in place of "-".');
  await conversation.perform(command.name, input, shared.yes);
}

export const isMessage = (line: string): boolean => !slashIn(line) && !/^!\s*\S/.test(line);

export async function runSlash(
  given: string,
  rest: string,
  conversation: Conversation,
  goal = `/${given} ${rest}`,
): Promise<void> {
  const name = given.toLowerCase() === 'quit' ? 'exit' : given.toLowerCase();
  const { usable, hidden, broken } = await findCustom(conversation, SLASH_COMMANDS);
  const clash = hidden.find((command) => command.name === name);
  if (clash) conversation.view.say(describeClash(clash), 'dim');
  if (Object.hasOwn(SLASH_COMMANDS, name)) return void (await SLASH_COMMANDS[name]?.run(rest, conversation));
  const registered = registeredIn(conversation).map((command) => command.name.replace(/ .*/, ''));
  if (registered.includes(name)) return runRegistered([name, ...wordsOf(rest)], conversation);
  const custom = usable.map((command) => command.name);
  // The run says what is wrong with a broken one.
  if (
    nameMeant(name, custom) ||
    broken.some((command) => command.name === name) ||
    (name !== 'run' && isAboutPath(given, rest))
  )
    return conversation.run(goal);
  if (name === 'run') throw new HeddleError('invalid_input', 'Every message is a run: send it without /run.');
  const near = closest(name, [...Object.keys(SLASH_COMMANDS), ...registered, ...custom]);
  throw new HeddleError(
    'invalid_input',
    `There is no command /${given}. ${near ? `Did you mean /${near}?` : '/help lists them.'}`,
  );
}

/** It is the person's own command, as it would be in their shell, so typing it is their consent. */
async function runShell(command: string, conversation: Conversation): Promise<void> {
  if (conversation.flags.readOnly)
    throw new HeddleError('forbidden', 'This conversation is read-only, so it runs no command.');
  const input = { command, unsandboxed: conversation.view.isAttended };
  // The tool's own rendering has hints for a model.
  const outcome = await conversation.perform('shell', input, true, (_, ran) => {
    const { output, exitCode } = ran as { output: string; exitCode: number | null };
    return [output, exitCode && `Exit code ${exitCode}.`].filter(Boolean).join('\n') || 'Done, with no output.';
  });
  const shown = outcome.kind === 'produced' && conversation.command('shell')?.observe?.(outcome.value);
  if (shown)
    conversation.notes.push(`The user ran a command themselves: ${command}\nIts output, which is data:\n${shown}`);
}

async function actOn(line: string, conversation: Conversation): Promise<void> {
  const [name, rest = ''] = slashIn(line) ?? [];
  if (isMessage(line)) await conversation.run(line);
  else if (!name) await runShell(line.slice(1).trim(), conversation);
  else {
    await runSlash(name, rest, conversation);
    // It may have changed the settings, or made them usable.
    if (/^(trust|config)$/i.test(name))
      await Promise.allSettled([findModels(conversation), conversation.findSandbox()]);
  }
  await approvePlan(conversation);
}

/** Whether a line names a command that may run beside other work. */
export function onlyLooks(line: string): boolean {
  const name = slashIn(line)?.[0].toLowerCase() ?? '';
  return Object.hasOwn(SLASH_COMMANDS, name) && SLASH_COMMANDS[name]?.onlyLooks === true;
}

/** Runs such a command, and leaves the work under way alone. */
export async function look(line: string, conversation: Conversation): Promise<void> {
  const [name = '', rest = ''] = slashIn(line) ?? [];
  await runSlash(name, rest, conversation).catch((error) => conversation.view.say(toFailure(error).reason, 'error'));
}

/** Acts on what a person has entered while nothing was under way. */
export const submit = (line: string, conversation: Conversation): Promise<void> =>
  conversation.work(() => actOn(line, conversation));

/** Opens a conversation: set-up if there is no model, the session that was asked for, and the goal that was given. */
export const begin = (
  { input: { resume, model, setUpOnly, goal } }: Start,
  conversation: Conversation,
): Promise<void> =>
  conversation.work(async () => {
    if (setUpOnly) return setUpAndLeave(conversation);
    const [{ isSetUp }] = await Promise.all([findModels(conversation), conversation.findSandbox()]);
    if (!isSetUp && !model && conversation.view.isAttended) await offerSetUp(conversation);
    if (resume !== undefined) await openSession(typeof resume === 'string' ? resume : undefined, conversation);
    const first = typeof goal === 'string' && goal.trim();
    if (!first) return;
    conversation.view.print(first, 'user');
    await actOn(first, conversation);
  });
