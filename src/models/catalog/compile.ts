import * as z from 'zod';
import { CATALOG_HEADER, type Facts, levelsIn, REASONING_FIELDS } from './facts.ts';

/** A field that has changed its form is unknown, and does not cost the model its other facts. */
const maybe = <T extends z.ZodType>(schema: T) => schema.optional().catch(undefined);

const price = z.number().min(0);
const tokens = maybe(z.int().min(1024));
const tier = z.object({ input: price, output: price, tier: z.object({ size: z.number().positive() }) });

/** A model in models.dev's `api.json`. */
const listedModel = z.object({
  cost: maybe(
    z.object({
      input: price,
      output: price,
      cache_read: maybe(price),
      cache_write: maybe(price),
      tiers: maybe(z.array(tier)),
    }),
  ),
  limit: z.object({ context: tokens, input: tokens, output: tokens }),
  modalities: maybe(z.object({ input: z.array(z.string()) })),
  tool_call: maybe(z.boolean()),
  reasoning: maybe(z.boolean()),
  reasoning_options: maybe(z.array(z.object({ type: z.string(), values: maybe(z.array(z.unknown())) }))),
  structured_output: maybe(z.boolean()),
  interleaved: maybe(z.object({ field: z.enum(REASONING_FIELDS) })),
});

const listing = z.record(z.string(), maybe(z.object({ models: z.record(z.string(), maybe(listedModel)) }))).catch({});

function factsIn({ cost, limit, ...model }: z.output<typeof listedModel>): Facts {
  const { tiers, ...prices } = cost ?? {};
  const factor = (raised: number, usual = 0) => (usual > 0 ? Number((raised / usual).toFixed(6)) : 1);
  const efforts = levelsIn(model.reasoning_options?.find(({ type }) => type === 'effort')?.values ?? []);
  return {
    ...prices,
    tiers: tiers
      ?.toSorted((a, b) => a.tier.size - b.tier.size)
      .map(({ tier, input, output }) => [tier.size, factor(input, cost?.input), factor(output, cost?.output)]),
    // Some models keep a part of their window for the reply, and refuse a prompt that reaches into it.
    context_tokens: limit.input ?? limit.context,
    output_tokens: limit.output,
    tools: model.tool_call,
    pictures: model.modalities?.input.includes('image'),
    reasoning: model.reasoning,
    efforts: efforts.length > 0 ? efforts : undefined,
    structured_output: model.structured_output,
    reasoning_field: model.interleaved?.field,
  };
}

/** Ids are printed, and are keys in a file of lines. */
const PLAIN_ID = /^[!-~]{3,200}$/;

/** Makes a catalogue file from a listing in the form of models.dev's `api.json`. The build and a refresh both use it. */
export function compileCatalog(source: unknown, made: Date): { text: string; models: number } {
  const lines = Object.entries(listing.parse(source)).flatMap(([section, provider]) =>
    Object.entries(provider?.models ?? {}).flatMap(([name, model]) => {
      const id = `${section}/${name}`;
      return model && PLAIN_ID.test(id) ? [`${id}\t${JSON.stringify(factsIn(model))}\n`] : [];
    }),
  );
  return { text: `${CATALOG_HEADER}${made.toISOString()}\n${lines.join('')}`, models: lines.length };
}
