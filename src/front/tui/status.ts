import { visibleWidth } from '@earendil-works/pi-tui/dist/utils.js';
import { formatCost } from '../../lib/format.ts';
import type { Conversation } from '../conversation/conversation.ts';
import { dim, red, safe } from './style.ts';

function costOf({ costs }: Conversation): string {
  const known = [...costs.values()].filter((cost) => cost !== null);
  const total = formatCost(known.reduce((sum, cost) => sum + cost, 0));
  return known.length === costs.size ? total : known.length > 0 ? `over ${total}` : 'cost unknown';
}

/** Where it is too long, the model's name gives way, since the state of the sandbox matters most. */
export function statusLine(conversation: Conversation, width: number): string {
  const { model = '…', mode, context = 0, sandbox } = conversation.status;
  const guards = [conversation.flags.readOnly && 'read-only', conversation.flags.network === false && 'no network'];
  const rest = [safe(mode), `${Math.ceil(context * 100)}% of context`, costOf(conversation), ...guards]
    .filter(Boolean)
    .join(' · ');
  const where = sandbox ? dim(' · ') + (sandbox === 'no sandbox' ? red : dim)(sandbox) : '';
  const room = Math.max(8, width - 5 - visibleWidth(rest + where));
  const name = safe(model);
  return `${dim(`  ${name.length > room ? `…${name.slice(1 - room)}` : name} · ${rest}`)}${where}`;
}
