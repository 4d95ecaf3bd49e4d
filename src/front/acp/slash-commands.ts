import type { AvailableCommand } from '@agentclientprotocol/sdk';
import { HeddleError } from '../../kernel/index.ts';
import { columns } from '../../lib/format.ts';
import type { Conversation } from '../conversation/conversation.ts';
import { findCustom, registeredIn } from '../conversation/custom-commands.ts';
import { SLASH_COMMANDS } from '../conversation/slash-commands.ts';
import { runSlash } from '../conversation/submit.ts';

export const SET_UP =
  'To choose a model, run "heddle" in a terminal and use /setup. Or give a key, such as ANTHROPIC_API_KEY, in the "env" of the editor\'s settings for Heddle.';

const EDITORS_OWN = 'The editor opens and closes sessions, with its own controls.';

/** Commands of a conversation that an editor's session cannot have, with what to do instead. */
const ELSEWHERE = new Map([
  ...['new', 'clear', 'resume', 'exit', 'quit'].map((name) => [name, EDITORS_OWN] as const),
  // The protocol gives an agent no way to take messages off the editor's screen, or to move it to another session.
  ['fork', 'Use "/sessions fork", and open the new session from the editor\'s list.'],
  [
    'rewind',
    '/undo takes back a turn\'s files. "/sessions rewind" makes a session that ends earlier, which you can open from the editor\'s list.',
  ],
  ['setup', SET_UP],
]);

const HINTS: Readonly<Record<string, string>> = {
  model: 'provider/name',
  mode: 'name',
  check: 'command | --clear',
  verify: '--base ref | --goal "text" | --help',
};

/** An editor's command is one word, so "runs list" is "runs" with an argument. */
export async function availableIn(conversation: Conversation): Promise<AvailableCommand[]> {
  const own = Object.entries(SLASH_COMMANDS)
    .filter(([name]) => !ELSEWHERE.has(name))
    .map(([name, { description }]) => ({
      name,
      description: name === 'help' ? 'Show the commands' : description,
      input: HINTS[name] ? { hint: HINTS[name] } : undefined,
    }));
  const groups = Map.groupBy(registeredIn(conversation), ({ name }) => name.replace(/ .*/, ''));
  const registered = [...groups]
    .filter(([name]) => !Object.hasOwn(SLASH_COMMANDS, name))
    .map(([name, commands]) => {
      const alone = commands.find((command) => command.name === name);
      const subcommands = commands
        .filter((command) => command !== alone)
        .map((command) => command.name.slice(name.length + 1));
      const hint = [...subcommands, (alone?.cli?.positional ?? []).join(' '), '--help'].filter(Boolean).join(' | ');
      return { name, description: alone?.description ?? `One of: ${subcommands.join(', ')}.`, input: { hint } };
    });
  const { usable } = await findCustom(conversation, SLASH_COMMANDS);
  const custom = usable.map(({ name, description, hint }) => ({
    name,
    description,
    input: { hint: hint || 'arguments' },
  }));
  return [...own, ...custom, ...registered];
}

/** `goal` is the whole message, with what the editor has attached. */
export async function runCommand(name: string, rest: string, goal: string, conversation: Conversation): Promise<void> {
  const instead = ELSEWHERE.get(name.toLowerCase());
  if (instead) throw new HeddleError('invalid_input', `There is no /${name} in an editor. ${instead}`);
  if (name.toLowerCase() !== 'help') return runSlash(name, rest, conversation, goal);
  conversation.view.print(
    columns((await availableIn(conversation)).map(({ name, description }) => [`/${name}`, description])),
  );
}
