// Writes the built-in snapshot of prices, limits and abilities, from two pinned packages, so that a build needs no network.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { calcPrice, findProvider } from '@pydantic/genai-prices';
import { build } from 'esbuild';
import { root } from './stamps.js';

/** A model has the three usual levels unless its map has null for one, and a higher level only if the map names it. */
function effortsIn(map) {
  const levels = Object.entries({ low: true, medium: true, high: true, ...map });
  return [{ type: 'effort', values: levels.filter(([, value]) => value).map(([level]) => level) }];
}

/** pi-ai ships models.dev's tool-calling models in a form of its own, with 0 for a price that it does not know. */
function fromPi({ id, cost, contextWindow, maxTokens, input, reasoning, compat, thinkingLevelMap }) {
  const prices = {
    input: cost.input,
    output: cost.output,
    cache_read: cost.cacheRead || undefined,
    cache_write: cost.cacheWrite || undefined,
    tiers: cost.tiers?.map((tier) => ({ ...tier, tier: { size: tier.inputTokensAbove } })),
  };
  return {
    cost: cost.input > 0 || id.endsWith(':free') ? prices : undefined,
    limit: { context: contextWindow, output: maxTokens },
    modalities: { input },
    tool_call: true,
    reasoning,
    reasoning_options: thinkingLevelMap && compat?.supportsReasoningEffort !== false && effortsIn(thinkingLevelMap),
    interleaved: compat?.requiresReasoningContentOnAssistantMessages && { field: 'reasoning_content' },
  };
}

/** Pydantic's list has prices and windows alone, but also has embedders and older models. */
function fromPydantic(provider, { id, context_window }, timestamp) {
  const prices = calcPrice({}, id, { provider, timestamp })?.model_price ?? {};
  const { input_mtok: input, output_mtok: output = id.includes('embedding') ? 0 : undefined } = prices;
  const base = (price) => price?.base ?? price;
  const tiers = input?.tiers?.map(({ start, price }, i) => ({
    input: price,
    output: output?.tiers?.[i]?.price ?? base(output),
    tier: { size: start },
  }));
  return {
    cost: {
      input: base(input),
      output: base(output),
      cache_read: base(prices.cache_read_mtok),
      cache_write: base(prices.cache_write_mtok),
      tiers,
    },
    limit: { context: context_window },
  };
}

/** The build runs on Node 20, which reads no TypeScript and is older than pi-ai asks for. */
async function load(folder) {
  const outfile = join(folder, 'catalog-tools.mjs');
  const contents = `
    export { compileCatalog } from './src/models/catalog/compile.ts';
    export { builtInProvider } from './src/models/providers/built-in-providers.ts';
    export { MODELS } from './node_modules/@earendil-works/pi-ai/dist/models.generated.js';
    export { generatedAt } from './node_modules/@earendil-works/pi-ai/dist/providers/data/.manifest.json';`;
  const options = { absWorkingDir: root, bundle: true, format: 'esm', metafile: true, logLevel: 'error' };
  const { metafile } = await build({ ...options, stdin: { contents, resolveDir: root }, outfile });
  return { ...(await import(pathToFileURL(outfile))), inputs: Object.keys(metafile.inputs) };
}

/** Gives the files and packages that it was made from. */
export async function writeCatalog(file) {
  const folder = mkdtempSync(join(tmpdir(), 'heddle-catalog-'));
  const { builtInProvider, compileCatalog, MODELS, generatedAt, inputs } = await load(folder).finally(() =>
    rmSync(folder, { recursive: true }),
  );
  const made = new Date(generatedAt);
  const listing = {};
  for (const [name, models] of Object.entries(MODELS)) {
    const entries = Object.values(models).map((model) => [model.id, fromPi(model)]);
    // A row names its section of models.dev, which pi may call by the provider's own name.
    listing[builtInProvider(name)?.catalog?.[0] ?? name] = { models: Object.fromEntries(entries) };
  }
  for (const providerId of ['openai', 'google', 'openrouter']) {
    const provider = findProvider({ providerId });
    for (const model of provider.models) listing[providerId].models[model.id] ??= fromPydantic(provider, model, made);
  }
  writeFileSync(file, compileCatalog(listing, made).text);
  return [...inputs, 'node_modules/@pydantic/genai-prices'];
}
