import { HeddleError } from '../../kernel/index.ts';
import { closest } from '../../lib/suggest.ts';
import type { Start } from '../program.ts';
import type { Conversation } from './conversation.ts';
import { offeredBy, perform, runRegistered, wordsOf } from './registry-slash.ts';
import { openSession } from './sessions.ts';
import { findModels, setUp } from './setup.ts';
import { SLASHES } from './slash.ts';

/** A message may start with a path, such as /etc/hosts. */
const SLASH = /^\/([a-z][\w-]*)(?:\s+(.*))?$/is;

export const isMessage = (line: string): boolean => !SLASH.test(line) && !/^!\s*\S/.test(line);

/** The command that a line names, and what follows its name. */
export function slashIn(line: string): [name: string, rest: string] | undefined {
  const [, name, rest = ''] = SLASH.exec(line) ?? [];
  return name ? [name, rest.trim()] : undefined;
}

export async function runSlash(given: string, rest: string, conversation: Conversation): Promise<void> {
  const name = given.toLowerCase() === 'quit' ? 'exit' : given.toLowerCase();
  if (Object.hasOwn(SLASHES, name)) return void (await SLASHES[name]?.run(rest, conversation));
  const registered = offeredBy(conversation).map((command) => command.name.replace(/ .*/, ''));
  if (registered.includes(name)) return runRegistered([name, ...wordsOf(rest)], conversation);
  if (name === 'run') throw new HeddleError('invalid_input', 'Every message is a run: send it without /run.');
  const near = closest(name, [...Object.keys(SLASHES), ...registered]);
  throw new HeddleError(
    'invalid_input',
    `There is no command /${given}. ${near ? `Did you mean /${near}?` : '/help lists them.'}`,
  );
}

/** It is the person's own command, as it would be in their shell, so typing it is their consent. */
async function runShell(command: string, conversation: Conversation): Promise<void> {
  if (conversation.flags.readOnly)
    throw new HeddleError('forbidden', 'This conversation is read-only, so it runs no command.');
  const outcome = await perform('shell', { command, unsandboxed: conversation.view.isAttended }, conversation, true);
  const shown = outcome.kind === 'produced' && conversation.command('shell')?.observe?.(outcome.value);
  if (shown)
    conversation.news.push(`The user ran a command themselves: ${command}\nIts output, which is data:\n${shown}`);
}

/** Acts on what a person has entered while nothing was under way. */
export const submit = (line: string, conversation: Conversation): Promise<void> =>
  conversation.work(async () => {
    const [name, rest = ''] = slashIn(line) ?? [];
    if (isMessage(line)) await conversation.drive('run', { ...conversation.flags, goal: line });
    else if (!name) await runShell(line.slice(1).trim(), conversation);
    else {
      await runSlash(name, rest, conversation);
      // It may have changed the settings, or made them usable.
      if (/^(trust|config|init)$/i.test(name))
        await Promise.allSettled([findModels(conversation), conversation.findSandbox()]);
    }
  });

/** What comes before the first message: set-up if there is no model, and the session that was asked for. */
export const begin = ({ input: { resume, model } }: Start, conversation: Conversation): Promise<void> =>
  conversation.work(async () => {
    const [{ isSetUp }] = await Promise.all([findModels(conversation), conversation.findSandbox()]);
    if (!isSetUp && !model && conversation.view.isAttended) await setUp(conversation);
    if (resume !== undefined) await openSession(typeof resume === 'string' ? resume : undefined, conversation);
  });
