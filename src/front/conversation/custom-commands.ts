import type { ListedCommand } from '../../lib/slash.ts';
import type { Conversation } from './conversation.ts';

// The commands that are prompts: Markdown files, /review and /init. A run expands them, so here they are only listed.

export interface CustomCommands {
  readonly usable: readonly ListedCommand[];
  /** Those whose names are taken by Heddle's own commands. */
  readonly hidden: readonly ListedCommand[];
  readonly broken: readonly ListedCommand[];
}

/** The registry's commands that a slash names. In a conversation, /init writes AGENTS.md and not heddle.toml. */
export const registeredIn = (conversation: Conversation) => conversation.offered.filter(({ name }) => name !== 'init');

/** As the files are now. `own` holds the conversation's own commands, by name. Bad settings are for a run to report. */
export async function findCustom(conversation: Conversation, own: object): Promise<CustomCommands> {
  const found = await conversation
    .value<{ commands: ListedCommand[] }>('commands', {}, { onEvent() {} })
    .catch(() => undefined);
  const taken = new Set([
    ...Object.keys(own),
    'quit',
    ...registeredIn(conversation).map(({ name }) => name.split(' ')[0]),
  ]);
  const {
    usable = [],
    hidden = [],
    broken = [],
  } = Object.groupBy(found?.commands ?? [], ({ name, isUsable }) =>
    !isUsable ? 'broken' : taken.has(name) ? 'hidden' : 'usable',
  );
  return { usable, hidden, broken };
}

export const describeClash = ({ name, file }: ListedCommand): string =>
  `/${name} is built in, so ${file} is not used. Give it another name.`;
