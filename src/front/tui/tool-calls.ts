import { oneLine } from '../../lib/clip.ts';
import { plural } from '../../lib/format.ts';
import { callTitle, failureOf, filesEditedBy, outputOf, reasonOf } from '../conversation/calls.ts';
import { type EventOf, fieldsOf, hasFailed } from '../describe.ts';
import { patchRows } from './patch.ts';
import { bold, dim, green, oneRow, red, safe, wrap, yellow } from './style.ts';

export interface Call {
  readonly name: string;
  readonly input: unknown;
  readonly patches: readonly string[];
  readonly result: EventOf<'tool.finished'>;
}

const MARGIN = '  ';
const MAX_PATCH_ROWS = 24;
const MAX_OUTPUT_ROWS = 4;

export const titleOf = ({ name, input }: Pick<Call, 'name' | 'input'>): string =>
  safe(callTitle(name, input)).replace(/^\S+/, bold);

function markOf(result: EventOf<'tool.finished'>): string {
  if (result.code === 'held') return yellow('!');
  return hasFailed(result) ? red('✗') : green('✓');
}

const more = (count: number) => (count > 0 ? [dim(`${MARGIN}… ${plural(count, 'more line')} (Ctrl-O)`)] : []);

/** One line, and under it what a person would want at a glance: the change, the end of a command's output, or what failed. */
export function briefly(call: Call, width: number): string[] {
  const { result, patches } = call;
  const { evidence } = result;
  const lines = outputOf(result)
    .split('\n')
    .filter((line) => !evidence || line.trim());
  const reason = reasonOf(result);
  const isPlain = !evidence && patches.length === 0 && reason === undefined;
  const exit = evidence?.kind === 'command' && evidence.exitCode !== 0 ? ` · exit ${evidence.exitCode}` : '';
  const note = isPlain && lines.length > 1 ? ` · ${plural(lines.length, 'line')}` : exit;
  const title = oneRow(`${markOf(result)} ${titleOf(call)}`, Math.max(10, width - note.length)) + dim(note);
  if (isPlain) return [title];

  const error = reason ? wrap(dim(safe(oneLine(reason, 3 * width))), width, MARGIN) : [];
  const failure = failureOf(result);
  const end =
    evidence && failure.length === 0 ? lines.slice(lines.length > MAX_OUTPUT_ROWS + 1 ? -MAX_OUTPUT_ROWS : 0) : [];
  const changes = patches.flatMap((patch) => patchRows(patch, width, MARGIN));
  // The title has named the file already.
  const own = changes.slice(patches.length === 1 && filesEditedBy(call.name, call.input).length === 1 ? 1 : 0);
  return [
    title,
    ...error,
    ...failure.flatMap((line) => wrap(oneRow(safe(line), 2 * width - 12), width, MARGIN, `${MARGIN}  `)),
    ...more(failure.length + end.length > 0 ? lines.length - failure.length - end.length : 0),
    ...end.map((line) => oneRow(dim(MARGIN + safe(line)), width)),
    ...own.slice(0, MAX_PATCH_ROWS),
    ...more(own.length - MAX_PATCH_ROWS),
  ];
}

/** All of a call: its arguments, what the model was told, and its changes. */
export function inFull(call: Call, width: number): string[] {
  const { input, result, patches } = call;
  const given = Object.entries(fieldsOf(input)).flatMap(([name, value]) =>
    wrap(
      `${dim(`${safe(name)}:`)} ${safe(typeof value === 'string' ? value : (JSON.stringify(value) ?? ''))}`,
      width,
      MARGIN,
    ),
  );
  const gutter = dim(`${MARGIN}│ `);
  return [
    oneRow(`${markOf(result)} ${bold(safe(call.name))}${dim(` · step ${result.step}`)}`, width),
    ...given,
    ...wrap(safe(result.observation).trimEnd(), width, gutter, gutter),
    ...patches.flatMap((patch) => patchRows(patch, width, MARGIN)),
  ];
}
