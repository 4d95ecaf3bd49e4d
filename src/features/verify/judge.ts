import {
  type CallPart,
  type CallResult,
  type Context,
  callsOf,
  inputOf,
  type MessageInput,
  Models,
  OutputLimit,
  observationOf,
  renderPrompt,
  textOf,
  toJsonSchema,
  toolMessage,
  toolSpecOf,
} from 'heddle/pack';
import * as z from 'zod';
import { clip } from '../../lib/clip.ts';
import { parseJson } from '../../lib/json.ts';

const TOOLS = ['read_file', 'grep', 'list_files', 'search'];
/** Decisions in which it may look. One more request is kept for its findings. */
const MAX_LOOKS = 3;
const MAX_CALLS_A_LOOK = 6;
const MIN_LOOK_LENGTH = 150;

const finding = z.object({
  reason: z.string().describe('What the record shows, in a sentence'),
  status: z.enum(['met', 'unmet', 'blocked']),
  steps: z.array(z.int()).describe('The steps that show it'),
});

export type Finding = z.output<typeof finding>;

/** Asks a model with a fresh context and read-only tools about each criterion. It throws if no findings come. */
export async function judge(input: string, criteria: number, outer: Context): Promise<Finding[]> {
  const room = (outer.bound(OutputLimit) ?? 8000) / 2;
  const ctx = outer.with({
    guards: { readOnly: true, noNetwork: true, tools: TOOLS },
    bind: [[OutputLimit, room]],
    // What the judge reads, the agent has not seen.
    onEvent: (event) => event.type === 'notice' && outer.emit(event),
  });
  const models = await ctx.require(Models);
  const schema = z.object({ findings: z.array(finding).length(criteria) });
  const report = {
    name: 'report',
    description: 'Give a finding for each criterion, in order.',
    schema: toJsonSchema(schema),
  };
  const tools = [report, ...(await ctx.catalogue()).map(toolSpecOf)];
  const system = await renderPrompt(ctx, 'judge.system');
  const messages: MessageInput[] = [{ role: 'user', text: input }];
  const seen = [input];
  const closing = await renderPrompt(ctx, 'judge.report');

  // All of its looks together must fit in its window, beside the case.
  let left = (await models.prepare('judge')).contextTokens ?? Infinity;

  async function look(call: CallPart, index: number): Promise<CallResult> {
    if (call.name === report.name) return { failed: true, text: `That does not fit the schema. ${closing}` };
    if (index >= MAX_CALLS_A_LOOK) return { failed: true, text: 'Not run: too many calls at once.' };
    const outcome = await ctx.invoke(call.name, inputOf(call));
    const text = clip(observationOf(ctx.command(call.name), outcome), Math.max(MIN_LOOK_LENGTH, Math.min(room, left)));
    left -= text.length;
    return { failed: outcome.kind === 'failed', text };
  }

  // The fallback model looks whether it needs to or not, and each look is slow.
  const maxLooks = (await models.prepare('judge')).isFallback ? 0 : MAX_LOOKS;
  for (let looks = 0; looks < maxLooks; looks++) {
    const { parts, model, finish } = await models.decide('judge', { system, messages, tools, mustCall: 'always' });
    const calls = callsOf(parts);
    const given = [...calls.filter(({ name }) => name === report.name).map(inputOf), parseJson(textOf(parts))];
    const [findings] = given.flatMap((value) => schema.safeParse(value).data ?? []);
    if (findings && finish === 'stop') return findings.findings;
    if (calls.length === 0) break;
    const results = await Promise.all(calls.map(look));
    messages.push({ role: 'assistant', model, parts }, toolMessage(calls, results));
    seen.push(...results.map(({ text }) => text));
  }

  // Some providers refuse a history of calls without their tools, so what it saw goes in as text.
  const text = [...seen, closing].join('\n\n');
  const bounded = z.object({
    findings: z
      .array(
        finding.extend({
          reason: finding.shape.reason.meta({ ifLocal: { maxLength: 200 } }),
          steps: z.array(z.int()).meta({ minItems: 1, ifLocal: { maxItems: 4 } }),
        }),
      )
      .length(criteria),
  });
  return (await models.structured('judge', { system, messages: [{ role: 'user', text }], schema: bounded })).value
    .findings;
}
