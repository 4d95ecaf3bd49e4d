import { parsePatch, type StructuredPatchHunk } from 'diff';
import { head } from '../../../lib/clip.ts';
import { formatCount, plural } from '../../../lib/format.ts';
import type { Diff, Facts } from './facts.ts';
import { type Content, html } from './html.ts';
import { aside, badge, pathList, pathRows } from './parts.ts';

const MAX = { files: 200, lines: 10_000, linesOfFile: 2000, characters: 500 };
/** A file with more lines than this starts folded. */
const MAX_UNFOLDED = 300;

type Changed = ReturnType<typeof split>[number];

/** The patch has one part for each file, in the same order. */
function split({ files, patch }: Diff) {
  const parts = patch.split(/(?<=\n)(?=diff --git )/);
  return files.map((file, index) => {
    const [header = '', ...rest] = (parts[index] ?? '').split(/(?<=\n)(?=@@ )/);
    const hunks = rest.length > 0 ? (parsePatch(rest.join(''))[0]?.hunks ?? []) : [];
    const lines = hunks.flatMap((hunk) => hunk.lines);
    const count = (mark: string) => lines.filter((line) => line.startsWith(mark)).length;
    const remarks = header.split('\n').filter((line) => /^(old mode|new mode|Binary files) /.test(line));
    return { ...file, hunks, remarks, size: lines.length, added: count('+'), removed: count('-') };
  });
}

const tally = ({ change, added, removed }: Changed) =>
  html`<span class="tally">${change} <span class="good">+${formatCount(added)}</span> <span class="bad">−${formatCount(removed)}</span></span>`;

function code(line: string): Content {
  const text = line.slice(1).replace(/\r$/, '');
  const shown = head(text, MAX.characters);
  const cut = shown !== text && ` … ${plural(text.length - shown.length, 'more character')}`;
  // A change of line endings alone would otherwise look like no change.
  const end = cut || (line.endsWith('\r') && '␍');
  return [shown, end && html`<span class="muted">${end}</span>`];
}

function hunkRows({ oldStart, newStart, lines }: StructuredPatchHunk, maxLines: number): Content {
  let [before, after] = [oldStart, newStart];
  const shown = lines.slice(0, maxLines).map((line) => {
    const [mark = ' '] = line;
    const numbers = [' -'.includes(mark) && before++, ' +'.includes(mark) && after++];
    const kind = mark === '+' ? html` class="added"` : mark === '-' && html` class="removed"`;
    return html`<tr${kind}>${[...numbers, mark, code(line)].map((cell) => html`<td>${cell}</td>`)}</tr>\n`;
  });
  return html`<tbody>${shown}</tbody>`;
}

function fileDiff(file: Changed, index: number, room: number): Content {
  let left = room;
  const hunks = file.hunks.flatMap((hunk) => {
    const maxLines = left;
    left -= hunk.lines.length;
    return maxLines > 0 ? [hunkRows(hunk, maxLines)] : [];
  });
  const remarks = [...file.remarks, ...(left < 0 ? [`${plural(-left, 'more line')} left out.`] : [])];
  return html`<details class="card file" id="file-${index}"${file.size <= MAX_UNFOLDED && html` open`}>
<summary><code>${file.path}</code>${tally(file)}</summary>${hunks.length > 0 && html`<table class="diff">${hunks}</table>`}${remarks.map(aside)}</details>`;
}

function diffOf(changed: readonly Changed[], runId: string): Content {
  let left = MAX.lines;
  let whole = changed.length <= MAX.files;
  const shown = changed.slice(0, MAX.files).map((file, index) => {
    const room = Math.min(file.size, left, MAX.linesOfFile);
    left -= room;
    whole &&= room === file.size;
    return fileDiff(file, index, room);
  });
  const cut = html`This diff is too large to show whole. <code>heddle runs diff ${runId}</code> prints all of it.`;
  return changed.length > 0 && [!whole && aside(cut), shown];
}

/** The list of changed files, and their diff. */
export function changes({ run, diff }: Facts): { files: Content; diff: Content } {
  if (diff.kind === 'failed') return { files: pathList(run.files), diff: aside(`There is no diff. ${diff.reason}`) };
  if (diff.kind === 'nothing') {
    const gone = run.files.length > 0 && aside('No change to these files remains: each was reverted or undone.');
    return { files: gone && [gone, pathList(run.files)], diff: false };
  }
  const changed = split(diff.value);
  const { uncertain } = diff.value;
  const listed = pathRows(changed, (file, index) => {
    const name = html`<code>${file.path}</code>`;
    const flag = run.receipt.altered.includes(file.path) && badge('plain', 'existing test');
    return html`<div class="line">${index < MAX.files ? html`<a href="#file-${index}">${name}</a>` : name}${flag}${tally(file)}</div>`;
  });
  const caveat =
    "These changed while a background job ran, or after a crash. They may not be the run's work, and the diff leaves those changes out.";
  return {
    files: [listed, uncertain.length > 0 && [aside(caveat), pathList(uncertain)]],
    diff: diffOf(changed, run.id),
  };
}
