// Reads a private git directory's state. Only what is known to make git run nothing gets through.

import { type GitState, OPERATION_FILES, STASH_LOG } from '../repository.ts';
import { NAMESPACES } from './copy-in.ts';
import type { UntrustedFolder } from './untrusted-folder.ts';

const ID = '(?:[\\da-f]{40}|[\\da-f]{64})';
const BRANCH = 'refs/heads/(?!.*\\.\\.)[^\\0- ]+';
const whole = (pattern: string) => new RegExp(`^(?:${pattern})$`, 's');

const IS_ID = whole(ID);
export const LOG_LINE = whole(`${ID} ${ID} [^<>\\0]*<[^<>\\0]*> \\d+ [+-]\\d{4}(\\t[^\\0]*)?`);
const TODO_LINE = whole(
  `#.*|noop|b|break|(p|pick|revert|r|reword|e|edit|s|squash|f|fixup|d|drop|l|label|t|reset|m|merge) .*|(u|update-ref) ${BRANCH}`,
);
const ANY = /^/;

/** Each file that may come back, with the lines that it may have. */
const LINES: readonly (readonly [name: RegExp, line: RegExp])[] = [
  [whole('(MERGE|CHERRY_PICK|REVERT|REBASE)_HEAD|MERGE_AUTOSTASH|AUTO_MERGE|sequencer/(head|abort-safety)'), IS_ID],
  [whole('MERGE_MSG|SQUASH_MSG|MERGE_MODE'), ANY],
  [whole(STASH_LOG), LOG_LINE],
  [whole('sequencer/todo|rebase-merge/(git-rebase-todo(\\.backup)?|done)'), TODO_LINE],
  [whole('sequencer/opts'), whole('\\[options\\]|\\t(?!strategy|gpg)[a-z-]+ = (true|false|\\d+)')],
  [whole('rebase-merge/(onto|orig-head|stopped-sha|amend|autostash|squash-onto|rewritten-pending)'), IS_ID],
  [whole('rebase-merge/rewritten-list'), whole(`${ID} ${ID}`)],
  [whole('rebase-merge/head-name'), whole(`${BRANCH}|detached HEAD`)],
  [whole('rebase-merge/update-refs'), whole(`${BRANCH}|${ID}`)],
  [whole('rebase-merge/refs-to-delete'), whole('refs/rewritten/(?!.*\\.\\.)\\S+')],
  [whole('rebase-merge/author-script'), whole("GIT_AUTHOR_(NAME|EMAIL|DATE)='([^']|'\\\\[!']')*'")],
  [whole('rebase-merge/strategy'), whole('ort|recursive')],
  [whole('rebase-merge/strategy_opts'), whole(`( ?['"]?(--)?(ours|theirs|patience|ignore-[a-z-]+)['"]?)*`)],
  [whole('rebase-merge/(message(-squash|-fixup)?|current-fixups|patch|msgnum|end|interactive|quiet|verbose)'), ANY],
  [whole('rebase-merge/(signoff|(drop|keep)_redundant_commits|(no-)?reschedule-failed-exec)'), ANY],
  [whole('rebase-merge/(cdate_is_adate|ignore_date|allow_rerere_autoupdate)'), ANY],
];

/** What a change to the state shows on. */
export const STATE_NAMES = ['HEAD', 'index', 'packed-refs', 'refs', STASH_LOG, ...OPERATION_FILES];

function readRefs(folder: UntrustedFolder, dropped: string[]): string {
  const head = String(folder.read('HEAD')).trim();
  if (!whole(`ref: ${BRANCH}|${ID}`).test(head)) throw new Error('HEAD names no branch or commit');
  const packed = String(folder.read('packed-refs') ?? '').matchAll(/^([\da-f]+) (\S+)$/gm);
  const refs = new Map(Array.from(packed, ([, id = '', name = '']) => [name, id]));
  for (const name of folder.list('refs').filter((each) => !each.endsWith('.lock')))
    refs.set(name, String(folder.read(name)).trim());
  const lines = [...refs].flatMap(([name, id]) => {
    // A bisection's marks are of use only while the run lasts.
    if (/^refs\/(bisect\/|remotes\/.*\/HEAD$)/.test(name)) return [];
    if (!NAMESPACES.some((space) => `${name}/`.startsWith(`${space}/`))) {
      dropped.push(name);
      return [];
    }
    if (!IS_ID.test(id) || /[\0- ]/.test(name)) throw new Error(`${name} is not a plain ref`);
    return `${name} ${id}`;
  });
  return [`HEAD ${head.replace('ref: ', '')}`, ...lines].join('\n');
}

/** What was in `before` came from the real repository, or has been checked. */
export function readState(folder: UntrustedFolder, before: GitState): { state: GitState; dropped: string[] } {
  const dropped: string[] = [];
  const state = new Map<string, Buffer>([['refs', Buffer.from(readRefs(folder, dropped))]]);
  const index = folder.read('index');
  if (index) state.set('index', index);
  else if (folder.list('index').length > 0) throw new Error('the index is not a plain file');
  for (const name of [STASH_LOG, ...OPERATION_FILES].flatMap((each) => folder.list(each))) {
    const bytes = folder.read(name);
    const allowed = LINES.find(([pattern]) => pattern.test(name))?.[1];
    if (bytes && before.get(name)?.equals(bytes)) state.set(name, bytes);
    else if (!bytes || !allowed) dropped.push(name.replace(/^(rebase-apply)\/.*/s, '$1'));
    else {
      const known = new Set(before.get(name)?.toString('latin1').split('\n'));
      const lines = bytes.toString('latin1').split('\n');
      const kept = lines.filter((line) => line === '' || known.has(line) || allowed.test(line));
      if (kept.length < lines.length) dropped.push(`a part of ${name}`);
      if (kept.length === lines.length || kept.some(Boolean)) state.set(name, Buffer.from(kept.join('\n'), 'latin1'));
    }
  }
  return { state, dropped };
}

/** The words of one of those files that may name an object. */
export function idsIn(name: string, text: string): string[] {
  const line = LINES.find(([pattern]) => pattern.test(name))?.[1];
  if (line === ANY) return [];
  return text.match(line === TODO_LINE ? /(?<=^\w+ (?:-[Cc] )?)[\da-f]{4,64}\b/gm : /\b[\da-f]{40,64}\b/g) ?? [];
}
