// What Claude does with a Messages request, whoever serves it: its models, its signatures and its prompt cache.
import { digest, partsOf, sign, unmarked, verify } from './shared.js';

const CACHE_LOOKBACK_BLOCKS = 20;

/**
 * What a model's name says of it, or nothing for a name that is not Claude's. The output limits are those of the
 * @ai-sdk/anthropic SDK; the rest is from the pages that the rules name.
 */
export function claudeModel(name = '') {
  const match = /claude-(opus|sonnet|haiku|fable|mythos)-(\d+)(?:[-.](\d)(?!\d))?/.exec(name);
  if (!match) return undefined;
  const [, family, major, minor = 0] = match;
  const version = Number(`${major}.${minor}`);
  const binds = version > 5;
  return {
    version,
    binds,
    maxTokens: version >= 4.6 ? 128_000 : family === 'opus' && version < 4.5 ? 32_000 : 64_000,
    takesSystemMessages: binds || (version >= 4.8 && family !== 'sonnet'),
    takesForcedTools: !binds || family === 'haiku',
    efforts: [
      ...(version >= 4.6 || (version === 4.5 && family === 'opus') ? ['low', 'medium', 'high'] : []),
      ...(version >= 4.6 ? ['max'] : []),
      ...(version >= 4.7 ? ['xhigh'] : []),
    ],
    thinking: {
      enabled: version < 4.7,
      adaptive: version >= 4.6,
      disabled: family === 'haiku' || !(binds || family === 'fable' || family === 'mythos'),
      between_tools: family === 'sonnet' && binds,
    },
    minCachedTokens: minCachedTokens(family, version),
  };
}

function minCachedTokens(family, version) {
  if (family === 'sonnet') return 1024;
  if (version >= 5) return 512;
  return { 4.5: 4096, 4.6: 4096, 4.7: 2048 }[version] ?? 1024;
}

export const isThinking = ({ type }) => type === 'thinking' || type === 'redacted_thinking';

/** Every block of every message, with its place as the API's errors give it. */
export const blocksOf = ({ messages }) =>
  messages.flatMap(({ role, content }, i) =>
    partsOf(content).map((block, j) => ({ role, block, path: `messages.${i}.content.${j}` })),
  );

/** The declared tools that a block refers to. */
export function referencesIn(block) {
  if (block.tool?.type === 'tool_reference') return [block.tool.name];
  return block.type === 'tool_result' ? partsOf(block.content).flatMap(({ tool_name }) => tool_name ?? []) : [];
}

/** A request in the order that Claude reads it. A deferred tool stands where something refers to it. */
export function promptOf(body) {
  const { tools = [], system } = body;
  const deferred = (name) => tools.filter((tool) => tool.defer_loading && tool.name === name);
  const asTool = (block) => ({ role: 'tools', block });
  return [
    ...tools.filter((tool) => !tool.defer_loading).map(asTool),
    ...partsOf(system).map((block) => ({ role: 'instructions', block })),
    ...blocksOf(body).flatMap((entry) => [entry, ...referencesIn(entry.block).flatMap(deferred).map(asTool)]),
  ].map((entry) => ({ ...entry, unit: { role: entry.role, ...unmarked(entry.block) } }));
}

/**
 * Checks each thinking block against its signature, which records the block's text, all else that came before it,
 * and the thinking block before it. Gives the blocks that fail, and what a new block would be bound to.
 */
export function checkThinking({ body, model }, memory) {
  const failed = { forged: [], modified: [], unbound: [] };
  const binds = claudeModel(model)?.binds;
  let prefix = digest();
  let previous = 'none';
  for (const { block, unit, path } of promptOf(body)) {
    if (!isThinking(block)) {
      prefix = digest(prefix, unit);
      continue;
    }
    const signed = verify(block.signature ?? block.data, memory);
    const intact = signed.filter(([text]) => text === digest(block.thinking ?? ''));
    const valid = intact.find(
      ([, boundTo, after]) =>
        !binds || boundTo === 'free' || (boundTo === prefix && (previous === 'none' || previous === after)),
    );
    if (!valid) failed[intact.length ? 'unbound' : signed.length ? 'modified' : 'forged'].push(path);
    else if (valid[1] !== 'free') previous = digest(valid);
  }
  return { ...failed, binding: binds ? [prefix, previous] : ['free', 'none'] };
}

export function signThinking(reply, request, memory) {
  if (!reply.reasoning) return {};
  const display = request.body.thinking?.display ?? (claudeModel(request.model)?.version >= 4.7 && 'omitted');
  const reasoning = display === 'omitted' ? '' : reply.reasoning;
  const fields = [digest(reasoning), ...checkThinking(request, memory).binding];
  return { reasoning, signature: sign(fields, reply.signature, memory) };
}

export const isMarked = (block) =>
  Boolean(block.cache_control) || (Array.isArray(block.content) && block.content.some(isMarked));

/**
 * Writes the prefix up to each marker, and reads the longest prefix that was written at or shortly before one.
 * https://platform.claude.com/docs/en/build-with-claude/prompt-caching
 */
export function useCache({ body, model }, inputTokens, { cache }) {
  const prompt = promptOf(body);
  const settings = [body.tool_choice?.type ?? 'auto', body.thinking?.type, body.output_config?.effort];
  let hash = digest(model);
  let length = 0;
  const prefixes = prompt.map(({ block, unit, path }, i) => {
    const text = JSON.stringify(unit);
    hash = digest(hash, text, path && settings);
    length += text.length;
    return { hash, length, marked: isMarked(block) || (body.cache_control && i === prompt.length - 1) };
  });
  const hits = prefixes
    .flatMap(({ marked }, i) => (marked ? prefixes.slice(Math.max(0, i + 1 - CACHE_LOOKBACK_BLOCKS), i + 1) : []))
    .map((prefix) => cache.get(prefix.hash) ?? 0);
  const cacheRead = Math.min(inputTokens, Math.max(0, ...hits));
  let cached = cacheRead;
  for (const prefix of prefixes.filter(({ marked }) => marked)) {
    const tokens = Math.round((inputTokens * prefix.length) / length);
    if (cache.has(prefix.hash) || tokens < (claudeModel(model)?.minCachedTokens ?? 1024)) continue;
    cache.set(prefix.hash, tokens);
    cached = Math.max(cached, tokens);
  }
  return { cacheRead, cacheWrite: cached - cacheRead };
}
