import { type Context, isTable } from '../../kernel/index.ts';
import { parseJson } from '../../lib/json.ts';
import type { Decision } from '../../protocol/index.ts';
import { hooksOf, type NamedCall } from '../hooks.ts';

/** A reply with each call as it was meant. This is done before it is stored, so that nothing else meets the other words. */
export async function translateCalls(parts: Decision['parts'], ctx: Context): Promise<Decision['parts']> {
  const hooks = await hooksOf(ctx);
  return parts.map((part) => {
    const input = part.type === 'call' && parseJson(part.args);
    if (part.type !== 'call' || !isTable(input)) return part;
    const written: NamedCall = { name: part.name, input };
    const meant = hooks.reduce((call, [, each]) => each.translateCall?.(call, ctx) ?? call, written);
    const args = JSON.stringify(meant.input);
    return meant.name === part.name && args === JSON.stringify(input) ? part : { ...part, name: meant.name, args };
  });
}
