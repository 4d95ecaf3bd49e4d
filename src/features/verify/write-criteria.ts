import {
  type Message,
  type MessageInput,
  Models,
  OutputLimit,
  type Run,
  renderPrompt,
  textOf,
  toFailure,
  warning,
} from 'heddle/pack';
import * as z from 'zod';
import { clip, oneLine } from '../../lib/clip.ts';
import { numbered } from '../../lib/format.ts';

const MAX_CRITERIA = 5;
const MAX_CRITERION_LENGTH = 400;
const MAX_EARLIER = 10;
/** After these, the work can still be done, though not judged. Any other fault would meet the agent too. */
const RECOVERABLE = ['no_decision', 'budget_exhausted', 'request_rejected', 'context_overflow'];

/** The last things that were said, without the calls between, after what the user said before them. */
function said(earlier: readonly Message[], room: number): MessageInput[] {
  const spoken = earlier.flatMap(({ role, parts }) =>
    role !== 'tool' && textOf(parts).trim() ? { role, text: textOf(parts) } : [],
  );
  // The first message may be all of the words from before a compaction, so it always counts as an older one.
  const split = Math.max(1, spoken.length - MAX_EARLIER);
  const older = spoken.slice(0, split).flatMap((message) => (message.role === 'user' ? message.text : []));
  const last = spoken.slice(split).map(({ role, text }) => ({ role, text: clip(text, room / MAX_EARLIER) }));
  return spoken.length > 0 ? [{ role: 'user', text: clip(older.join('\n'), room) || '…' }, ...last] : [];
}

async function request(run: Run) {
  const { ctx } = run;
  const earlier = await run.earlier();
  const { goal, system: context } = run.state.start;
  const room = Math.max(2000, ctx.bound(OutputLimit) ?? 0);
  const models = await ctx.require(Models);
  const sentence = z.string().meta({ ifLocal: { maxLength: 200 } });
  const schema = z.object({
    kind: z.enum(['task', 'chat']),
    criteria: z.array(sentence).meta({ ifLocal: { maxItems: 3 } }),
    reply: sentence,
  });
  const { value } = await models.structured<z.output<typeof schema> & { corrects?: boolean }>('plan', {
    system: await renderPrompt(ctx, 'plan.system', { context, followUp: earlier.length > 0 ? 'yes' : '' }),
    messages: [
      ...said(earlier, room),
      { role: 'user', text: await renderPrompt(ctx, 'plan.request', { goal: clip(goal, room) }) },
    ],
    schema:
      earlier.length > 0 ? schema.extend({ corrects: z.preprocess((given) => given === true, z.boolean()) }) : schema,
  });
  return value;
}

/** One call sorts the request and writes its criteria, before any attempt. It answers small talk itself. */
export async function plan(run: Run): Promise<void> {
  const { ctx } = run;
  const { start, terms } = run.state;
  let planned: Awaited<ReturnType<typeof request>>;
  try {
    planned = await request(run);
  } catch (error) {
    const { code, reason } = toFailure(error);
    if (ctx.signal.aborted || !RECOVERABLE.includes(code)) throw error;
    ctx.emit(warning(`No criteria could be written, so this run will not be judged. ${reason}`));
    return run.record({ type: 'planned', criteria: [], failed: true });
  }

  const reply = planned.reply.trim();
  if (planned.kind === 'chat' && reply && run.state.steps === 0) {
    run.record({ type: 'planned', criteria: [] });
    return run.record({
      type: 'decided',
      model: terms.model,
      tier: 'enforced',
      finish: 'stop',
      parts: [{ type: 'text', text: reply }],
    });
  }
  const written = [...new Set(planned.criteria.map((text) => oneLine(text, MAX_CRITERION_LENGTH)).filter(Boolean))];
  const whole = `The request is met: ${oneLine(start.goal, MAX_CRITERION_LENGTH)}`;
  const criteria = written.length < 2 ? [...written, whole] : written.slice(0, MAX_CRITERIA);
  const note = await renderPrompt(ctx, 'plan.note', { criteria: numbered(criteria) });
  run.record({
    type: 'planned',
    criteria,
    corrects: planned.corrects || undefined,
    note,
  });
}
