import { HeddleError } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { toLineFeeds } from '../../../../lib/line-ends.ts';

export interface Hunk {
  /** The texts after "@@": lines to find, each below the last, on the way to the hunk. */
  readonly anchors: string[];
  readonly lines: { readonly sign: ' ' | '-' | '+'; readonly text: string }[];
  isAtEnd?: true;
}

export interface Operation {
  readonly action: 'add' | 'update' | 'delete';
  readonly path: string;
  moveTo?: string;
  readonly hunks: Hunk[];
}

const MAX_FILES = 100;
const HEADER = /^\*\*\* (Add|Update|Delete) File: *(\S.*)$/;

const invalid = (problem: string) => new HeddleError('invalid_input', `${problem} No file was changed.`);

/** Adds a line of a patch to its file's section, or says what is wrong with it. */
function addLine(operation: Operation, line: string): string | undefined {
  const { action, hunks } = operation;
  if (action === 'delete') return line.trim() ? 'A deleted file takes no lines' : undefined;
  if (action === 'add' && line && !line.startsWith('+')) return 'Each line of a new file starts with "+"';
  const last = hunks.at(-1);
  const moveTo = /^\*\*\* Move to: *(\S.*)$/.exec(line)?.[1];
  const sign = line[0] ?? ' ';
  if (moveTo && !last) operation.moveTo = moveTo.trim();
  else if (line.trimEnd() === '*** End of File' && last) last.isAtEnd = true;
  else if (line.startsWith('@@')) {
    const anchors = [line.slice(2).trim()].filter(Boolean);
    if (last?.lines.length === 0) last.anchors.push(...anchors);
    else hunks.push({ anchors, lines: [] });
  } else if (sign !== ' ' && sign !== '-' && sign !== '+') return 'Each line of a hunk starts with a space, "-" or "+"';
  else if (last && !last.isAtEnd) last.lines.push({ sign, text: line.slice(1) });
  else if (line) hunks.push({ anchors: [], lines: [{ sign, text: line.slice(1) }] });
  return undefined;
}

/** The operations of a patch in the "*** Begin Patch" format. */
export function parsePatch(patch: string): Operation[] {
  const lines = toLineFeeds(patch).trim().split('\n');
  if (lines[0]?.trim() !== '*** Begin Patch') throw invalid('A patch starts with the line "*** Begin Patch".');
  if (lines.at(-1)?.trim() !== '*** End Patch') throw invalid('A patch ends with the line "*** End Patch".');
  const operations: Operation[] = [];
  /** An empty line stands for an empty line of the file, unless it only sets off the next section. */
  let blanks = 0;
  for (const [i, line] of lines.slice(1, -1).entries()) {
    const [, action, path] = HEADER.exec(line) ?? [];
    const current = operations.at(-1);
    if (action && path)
      operations.push({ action: action.toLowerCase() as Operation['action'], path: path.trim(), hunks: [] });
    else if (line) {
      if (current && !line.startsWith('@@')) for (; blanks > 0; blanks--) addLine(current, '');
      const problem = current
        ? addLine(current, line)
        : 'A section starts with "*** Add File: ", "*** Update File: " or "*** Delete File: "';
      if (problem) throw invalid(`${problem}, but line ${i + 2} of the patch is: ${oneLine(line, 200)}\n`);
    }
    blanks = line ? 0 : blanks + 1;
  }
  if (operations.length === 0) throw invalid('The patch names no file.');
  if (operations.length > MAX_FILES) throw invalid(`A patch may have up to ${MAX_FILES} files.`);
  const idle = operations.find(({ action, hunks, moveTo }) => action === 'update' && !moveTo && hunks.length === 0);
  if (idle) throw invalid(`The update of ${idle.path} has no hunk.`);
  return operations;
}
