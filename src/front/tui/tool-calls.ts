import { isTable } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { plural } from '../../lib/format.ts';
import { describeCall } from '../../lib/run.ts';
import { type EventOf, fieldsOf, HELD, hasFailed } from '../describe.ts';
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

/** A diff says what the other arguments of a change would. */
export function titleOf({ name, input }: Pick<Call, 'name' | 'input'>): string {
  const isChange = isTable(input) && typeof input.path === 'string' && ('content' in input || 'new' in input);
  const line = safe(describeCall(name, isChange ? { path: input.path } : input));
  return line.replace(/^\S+/, bold);
}

function markOf(result: EventOf<'tool.finished'>): string {
  if (result.code === 'held') return yellow('!');
  return hasFailed(result) ? red('✗') : green('✓');
}

const more = (count: number) => (count > 0 ? [dim(`${MARGIN}… ${plural(count, 'more line')} (Ctrl-O)`)] : []);

/** One line, and under it what a person would want at a glance: the change, the end of a command's output, or the error. */
export function briefly(call: Call, width: number): string[] {
  const { result, patches } = call;
  const lines = safe(result.observation).trimEnd().split('\n');
  const showsOutput = result.evidence !== undefined;
  const isPlain = !showsOutput && patches.length === 0 && result.outcome === 'produced';
  const size = isPlain && lines.length > 1 ? dim(` · ${plural(lines.length, 'line')}`) : '';
  const title = oneRow(`${markOf(result)} ${titleOf(call)}${size}`, width);
  if (isPlain) return [title];
  const why = result.code === 'held' ? HELD : result.observation.replace(/^Error: /, '');
  const error = result.outcome === 'produced' ? [] : wrap(dim(safe(oneLine(why, 2 * width - 24))), width, MARGIN);
  const shown = showsOutput ? lines.filter((line) => line !== '[Exit code 0.]') : [];
  const output = shown.slice(-MAX_OUTPUT_ROWS).map((line) => oneRow(dim(MARGIN + line), width));
  const changes = patches.flatMap((patch) => patchRows(patch, width, MARGIN));
  // The title has named the file already.
  const own = changes.slice(
    patches.length === 1 && !showsOutput && isTable(call.input) && 'path' in call.input ? 1 : 0,
  );
  return [
    title,
    ...error,
    ...more(shown.length - output.length),
    ...output,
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
