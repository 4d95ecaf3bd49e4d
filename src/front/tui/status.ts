import { visibleWidth } from '@earendil-works/pi-tui/dist/utils.js';
import { oneLine } from '../../lib/clip.ts';
import { formatCost } from '../../lib/format.ts';
import { labelOf, MARKS, type Row } from '../../lib/receipt.ts';
import type { Task } from '../../protocol/index.ts';
import type { Conversation } from '../conversation/conversation.ts';
import type { Checklist, Usage } from '../conversation/tallies.ts';
import { describeTasks, TASK_MARKS, taskInHand } from '../conversation/tasks.ts';
import { accent, bold, dim, green, oneRow, red, safe, wrap, yellow } from './style.ts';

// The rows that say how the work stands: its checklist, its receipt and the status line.

const MAX_EVIDENCE = 3;
const MIN_MODEL_WIDTH = 8;

const painted = (mark: string) => (mark === MARKS.met ? green : mark === MARKS.unmet ? red : yellow)(mark);

const PAINTS = { plain: String, good: green, error: red, warning: yellow, dim };

const TASK_PAINTS = { pending: [dim, String], in_progress: [accent, bold], completed: [green, dim] } as const;

export const receiptRows = (rows: readonly Row[], width: number): string[] =>
  rows.flatMap((row) => wrap(safe(row.text), width, PAINTS[row.tone](labelOf(row))));

/** A list that is longer than `max` shows the part around the task in hand. */
export function taskRows(tasks: readonly Task[], width: number, max = Infinity): string[] {
  if (tasks.length === 0) return [];
  const inHand = taskInHand(tasks);
  const start = Math.max(0, Math.min(inHand ? tasks.indexOf(inHand) - 1 : Infinity, tasks.length - max));
  const shown = tasks.slice(start, start + max);
  const below = tasks.length - start - shown.length;
  const rows = shown.map(({ text, status }) => {
    const [mark, paint] = TASK_PAINTS[status];
    return `${mark(TASK_MARKS[status])} ${paint(safe(oneLine(text, 2 * width)))}`;
  });
  return [dim(describeTasks(tasks) + (below > 0 ? ` · ${below} more below` : '')), ...rows].map((row) =>
    oneRow(row, width),
  );
}

export function checklistRows({ criteria, evidence }: Checklist, width: number): string[] {
  if (criteria.length === 0) return [];
  const seen = [...evidence]
    .slice(-MAX_EVIDENCE)
    .map(([name, passed]) => `${passed ? green('✓') : red('✗')} ${dim(safe(oneLine(name, 40)))}`);
  return [
    dim('Done when'),
    ...criteria.map(
      ({ text, status }) => `${status === 'unproven' ? dim('○') : painted(MARKS[status] ?? '')} ${safe(text)}`,
    ),
    ...(seen.length > 0 ? [`${dim('Ran:')} ${seen.join('  ')}`] : []),
  ].map((row) => oneRow(row, width));
}

function describeCost({ dollars, known }: Usage['cost']): string {
  return known === 'none' ? 'cost unknown' : `${known === 'some' ? 'over ' : ''}${formatCost(dollars)}`;
}

/** Where it is too long, the model's name gives way, then the cost and the context, since the state of the sandbox matters most. */
export function statusLine(conversation: Conversation, width: number): string {
  const { model = '…', activeMode: mode = conversation.mode, sandbox, usage, flags } = conversation;
  const context = usage.context ? usage.context.tokens / usage.context.window : 0;
  const guards = [flags.readOnly && 'read-only', flags.network === false && 'no network'];
  const where = sandbox ? dim(' · ') + (sandbox === 'no sandbox' ? red : dim)(sandbox) : '';
  const effort = flags.effort && `${flags.effort} effort`;
  const share = `${Math.ceil(context * 100)}% of context`;
  const forms = [
    [effort, safe(mode), share, describeCost(usage.cost)],
    [effort, safe(mode), share],
    [flags.effort, safe(mode)],
  ].map((facts) => [...facts, ...guards].filter(Boolean).join(' · '));
  const roomBeside = (text: string) => width - 5 - visibleWidth(text + where);
  const rest = forms.find((form) => roomBeside(form) >= MIN_MODEL_WIDTH) ?? forms.at(-1) ?? '';
  const room = Math.max(MIN_MODEL_WIDTH, roomBeside(rest));
  const name = safe(model);
  return `${dim(`  ${name.length > room ? `…${name.slice(1 - room)}` : name} · ${rest}`)}${where}`;
}
