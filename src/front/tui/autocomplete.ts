import type { AutocompleteItem, AutocompleteProvider } from '@earendil-works/pi-tui/dist/autocomplete.js';
import { fuzzyFilter } from '@earendil-works/pi-tui/dist/fuzzy.js';
import { inert } from '../../lib/terminal.ts';
import type { Conversation } from '../conversation/conversation.ts';
import { type CustomCommands, findCustom, registeredIn } from '../conversation/custom-commands.ts';
import { SLASH_COMMANDS } from '../conversation/slash-commands.ts';

const MAX_FILES = 30;

/** The files are read when a "/" is typed, and not again for each letter after it. */
const latest = new WeakMap<Conversation, Promise<CustomCommands>>();

async function commandsFor(typed: string, conversation: Conversation): Promise<AutocompleteItem[]> {
  const custom = (typed !== '/' && latest.get(conversation)) || findCustom(conversation, SLASH_COMMANDS);
  latest.set(conversation, custom);
  const own = Object.entries(SLASH_COMMANDS).map(([name, { description }]) => ({ name, description }));
  const others = registeredIn(conversation).filter(({ name }) => !Object.hasOwn(SLASH_COMMANDS, name));
  const all: { name: string; description: string; hint?: string }[] = [...own, ...(await custom).usable, ...others];
  const start = typed.slice(1).toLowerCase();
  // A name that is typed in full comes first, so that Enter runs /mode and not /model.
  return all
    .filter(({ name }) => name.startsWith(start) || name.includes(`:${start}`))
    .toSorted((a, b) => Number(b.name === start) - Number(a.name === start))
    .map(({ name, description, hint }) => ({
      value: `/${name}`,
      label: `/${name}`,
      description: inert(`${hint ? `${hint}  ` : ''}${description.replace(/(?<=\.) .*|\.$/s, '')}`),
    }));
}

/** A glob for these letters in any case. Whatever a glob would read as syntax matches any one character. */
const globOf = (typed: string) =>
  typed
    .replace(/[^\w./-]|[a-z]/giu, (found) =>
      /[a-z]/i.test(found) ? `[${found.toLowerCase()}${found.toUpperCase()}]` : '*',
    )
    .replace(/\*+/g, '*');

async function filesFor(typed: string, conversation: Conversation, signal: AbortSignal): Promise<AutocompleteItem[]> {
  const around = `*${globOf(typed)}*`.replace(/\*+/g, '*');
  const input = typed ? { glob: `{**/${around},**/${around}/**}` } : {};
  const found = await conversation
    .value<{ files: string[] }>('list_files', input, { signal, onEvent() {} })
    .catch(() => undefined);
  const files = (found?.files ?? [])
    .filter((path) => inert(path) === path && !/[\t\n]/.test(path))
    .sort((a, b) => a.length - b.length);
  return fuzzyFilter(files, typed, String)
    .slice(0, MAX_FILES)
    .map((path) => ({ value: path.includes(' ') ? `@"${path}"` : `@${path}`, label: path }));
}

/** Commands after a "/" at the start, and the workspace's files after an "@". */
export const suggestionsFor = (conversation: Conversation): AutocompleteProvider => ({
  async getSuggestions(lines, line, column, { signal }) {
    const before = lines[line]?.slice(0, column) ?? '';
    const mention = /(?<=^|\s)@\S*$/.exec(before)?.[0];
    const isCommand = line === 0 && /^\/[\p{L}\p{N}_: -]*$/u.test(before);
    const items = mention
      ? await filesFor(mention.slice(1), conversation, signal)
      : isCommand
        ? await commandsFor(before, conversation)
        : [];
    return items.length > 0 ? { items, prefix: mention ?? before } : null;
  },

  applyCompletion(lines, line, column, { value }, prefix) {
    const text = lines[line] ?? '';
    const start = `${text.slice(0, column - prefix.length)}${value} `;
    return { lines: lines.with(line, start + text.slice(column)), cursorLine: line, cursorCol: start.length };
  },
});
