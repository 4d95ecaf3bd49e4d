import * as z from 'zod';
import { type Context, HeddleError, renderPrompt } from '../../kernel/index.ts';
import { clip, oneLine } from '../../lib/clip.ts';
import { bracketedSpans, parseJson, parseLoosely } from '../../lib/json.ts';
import {
  assistantMessage,
  type JsonSchema,
  type Message,
  type Tier,
  textOf,
  userMessage,
} from '../../protocol/index.ts';
import { type Conversation, ModelError, type Reply } from '../provider.ts';
import type { RoutedModel } from '../routing/router.ts';

interface StructuredRequest<T> extends Conversation {
  readonly parser: z.ZodType<T>;
  readonly schema: JsonSchema;
  /** True if `system` already spells the schema out. */
  readonly described?: boolean;
}

/** Thrown when no tier gave a value. The model's last words may still be the best attempt at an answer. */
export class CascadeError extends HeddleError {
  readonly text: string;
  readonly filtered: boolean;

  constructor(message: string, text: string, filtered = false) {
    super('no_decision', message);
    this.text = text;
    this.filtered = filtered;
  }
}

type Reading<T> = { value: T } | { problem: string };

const ATTEMPTS = 3;
const CUT_OFF = { problem: 'it was cut off before its end' };

function validate<T>(parser: z.ZodType<T>, value: unknown): Reading<T> {
  const parsed = parser.safeParse(value);
  return parsed.success
    ? { value: parsed.data }
    : { problem: `it does not fit the schema: ${oneLine(z.prettifyError(parsed.error), 400)}` };
}

function readStrictly<T>(parser: z.ZodType<T>, text: string): Reading<T> {
  const value = parseJson(text);
  if (value !== undefined) return validate(parser, value);
  return { problem: text.trim() ? 'it is not one JSON value with nothing around it' : 'it was empty' };
}

/** Finds the value among fences and prose. Two different ones are refused, since either may be an example. */
async function rescue<T>(parser: z.ZodType<T>, text: string): Promise<Reading<T> | undefined> {
  const spans = bracketedSpans(text.replace(/^\s*<think>.*?<\/think>/s, '')).slice(0, 50);
  if (spans.some((span) => !span.closed && span.text.startsWith('{'))) return CUT_OFF;
  const values = (await Promise.all(spans.map(parseLoosely))).filter((value) => value !== undefined);
  const readings = values.map((value) => validate(parser, value));
  const distinct = new Map(
    readings.flatMap((reading) => ('value' in reading ? [[JSON.stringify(reading), reading] as const] : [])),
  );
  if (distinct.size > 1) return { problem: 'it holds several JSON values, where one is needed' };
  return [...distinct.values()][0] ?? readings[0];
}

async function read<T>(parser: z.ZodType<T>, reply: Reply, enforced: boolean): Promise<Reading<T> & { tier: Tier }> {
  const text = textOf(reply.parts);
  const tier = enforced ? 'enforced' : 'prompted';
  if (reply.finish === 'length') return { ...CUT_OFF, tier };
  const strict = readStrictly(parser, text);
  if ('value' in strict || enforced || parseJson(text) !== undefined) return { ...strict, tier };
  return { ...((await rescue(parser, text)) ?? strict), tier: 'rescued' };
}

/**
 * A typed value from any model, in at most three requests. The first has the provider enforce the schema. The
 * others put it in the prompt, and their replies are parsed strictly before anything is rescued from them.
 */
export async function cascade<T>(
  routed: RoutedModel,
  wanted: StructuredRequest<T>,
  ctx: Context,
): Promise<{ value: T; tier: Tier; reply: Reply }> {
  const { parser, schema, described, onDelta } = wanted;
  const format = described ? '' : await renderPrompt(ctx, 'cascade.schema', { schema: JSON.stringify(schema) });
  // A grammar shapes a reply but tells the model nothing, so the enforced tier is shown the schema too.
  const system = `${wanted.system}\n\n${format}`.trim();
  const corrections: Message[] = [];
  let last = { problem: 'the provider refused the schema', text: '' };

  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const enforced = attempt === 0 && !routed.learned.noSchemas;
    const messages = [...wanted.messages, ...corrections];
    let reply: Reply;
    try {
      reply = await routed.send({ system, messages, onDelta, schema: enforced ? schema : undefined });
    } catch (error) {
      if (!enforced || !(error instanceof ModelError) || error.code !== 'request_rejected') throw error;
      routed.learned.noSchemas = true;
      continue;
    }

    if (reply.finish === 'filtered')
      throw new CascadeError(`${routed.model.id} declined, or its provider filtered the reply.`, '', true);
    const reading = await read(parser, reply, enforced);
    if ('value' in reading) return { value: reading.value, tier: reading.tier, reply };
    const text = textOf(reply.parts);
    // A whole reply that is not JSON shows a server that takes the schema and ignores it.
    if (enforced && reply.finish === 'stop' && text.trim() && parseJson(text) === undefined)
      routed.learned.noSchemas = true;
    last = { problem: reading.problem, text };
    corrections.push(
      assistantMessage(clip(text.trim(), 1000) || '(nothing)'),
      userMessage(await renderPrompt(ctx, 'cascade.retry', { problem: reading.problem })),
    );
  }
  const advice = 'Choose a more capable model with --model.';
  throw new CascadeError(
    `${routed.model.id} gave no usable reply in ${ATTEMPTS} tries; of the last, ${last.problem}. ${advice}`,
    last.text,
  );
}
