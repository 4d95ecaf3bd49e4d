import { visibleWidth } from '@earendil-works/pi-tui/dist/utils.js';
import { oneLine } from '../../lib/clip.ts';
import { formatCost } from '../../lib/format.ts';
import { labelOf, MARKS, type Row } from '../../lib/receipt.ts';
import type { Conversation } from '../conversation/conversation.ts';
import type { Checklist, Usage } from '../conversation/tallies.ts';
import { dim, green, oneRow, red, safe, wrap, yellow } from './style.ts';

// The rows that say how the work stands: its checklist, its receipt and the status line.

const MAX_EVIDENCE = 3;
const MIN_MODEL_WIDTH = 8;

const painted = (mark: string) => (mark === MARKS.met ? green : mark === MARKS.unmet ? red : yellow)(mark);

const PAINTS = { plain: String, good: green, error: red, warning: yellow, dim };

export const receiptRows = (rows: readonly Row[], width: number): string[] =>
  rows.flatMap((row) => wrap(safe(row.text), width, PAINTS[row.tone](labelOf(row))));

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
    ...(seen.length > 0 ? [`${dim('Evidence:')} ${seen.join('  ')}`] : []),
  ].map((row) => oneRow(row, width));
}

function describeCost({ dollars, known }: Usage['cost']): string {
  return known === 'none' ? 'cost unknown' : `${known === 'some' ? 'over ' : ''}${formatCost(dollars)}`;
}

/** Where it is too long, the model's name gives way and then the cost, since the state of the sandbox matters most. */
export function statusLine(conversation: Conversation, width: number): string {
  const { model = '…', activeMode: mode = conversation.mode, sandbox, usage, flags } = conversation;
  const context = usage.context ? usage.context.tokens / usage.context.window : 0;
  const guards = [flags.readOnly && 'read-only', flags.network === false && 'no network'];
  const where = sandbox ? dim(' · ') + (sandbox === 'no sandbox' ? red : dim)(sandbox) : '';
  const facts = (cost?: string) =>
    [safe(mode), `${Math.ceil(context * 100)}% of context`, cost, ...guards].filter(Boolean).join(' · ');
  const roomBeside = (text: string) => width - 5 - visibleWidth(text + where);
  const whole = facts(describeCost(usage.cost));
  const rest = roomBeside(whole) < MIN_MODEL_WIDTH ? facts() : whole;
  const room = Math.max(MIN_MODEL_WIDTH, roomBeside(rest));
  const name = safe(model);
  return `${dim(`  ${name.length > room ? `…${name.slice(1 - room)}` : name} · ${rest}`)}${where}`;
}
