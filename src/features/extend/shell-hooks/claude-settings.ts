import { isTable, type Table } from 'heddle/pack';
import { parseJson } from '../../../lib/json.ts';

const KEYS = { PreToolUse: 'before_tool', PostToolUse: 'after_tool', Stop: 'stop' };

const tablesIn = (list: unknown): Table[] => (Array.isArray(list) ? list.filter(isTable) : []);

const quoted = (word: unknown) => `"${String(word).replace(/["\\`]|\$(?!\{CLAUDE_PROJECT_DIR\})/g, '\\$&')}"`;

/** Claude Code's settings as the values of [hooks]. Only command hooks are taken, and none can ask for the host. */
export function parseClaudeHooks(text: string): Table {
  const file = parseJson(text.trim() || '{}');
  if (!isTable(file)) throw new Error('it is not a valid JSON object');
  const { hooks, disableAllHooks } = file;
  if (!isTable(hooks) || disableAllHooks === true) return {};
  const entries = Object.entries(KEYS).flatMap(([event, key]) => {
    const found = tablesIn(hooks[event]).flatMap(({ matcher, hooks: handlers }) =>
      tablesIn(handlers)
        .filter(({ type = 'command' }) => type === 'command')
        .map(({ command, args, timeout, if: rule }) => ({
          command: Array.isArray(args) ? [command, ...args].map(quoted).join(' ') : command,
          matcher: matcher ?? undefined,
          if: rule,
          // Many files give milliseconds by mistake.
          timeout: typeof timeout === 'number' ? Math.min(timeout, 3600) : undefined,
        })),
    );
    return found.length > 0 ? [[key, found] as const] : [];
  });
  return Object.fromEntries(entries);
}
