import * as z from 'zod';
import { type Context, defineSettings, HeddleError } from '../kernel/index.ts';
import { type ChatRole, ROLES } from '../protocol/index.ts';
import { REASONING_FIELDS } from './catalog-format.ts';

const chain = (description: string) => z.string().trim().min(1).optional().describe(description);

// A path or a hub repository after "local/" has native code load a file of the workspace's choosing.
const loadsLocalFile = (value: unknown) => /(^|,)\s*local\/(?!auto\s*(,|$))/i.test(String(value));

const providersIn = (chain: unknown): string[] =>
  String(chain)
    .toLowerCase()
    .match(/(?<=^\s*|,\s*)[^\s,/]+(?=\/)/g) ?? [];

export const NO_EMBEDDER = 'none';

export const lacking = (provider: string, kind: 'embedder' | 'reranker'): HeddleError =>
  new HeddleError(
    'not_ready',
    `The provider "${provider}" has no ${kind}s. Set HEDDLE_${kind.toUpperCase()} to local/auto, or to another provider's model.`,
  );

const LOCAL_DEFAULT = 'local/auto';
const searchModel = (description: string) => z.string().trim().min(1).default(LOCAL_DEFAULT).describe(description);

const price = z.number().min(0).optional();
const facts = z.strictObject({
  input: price.describe('US dollars for a million tokens sent'),
  output: price.describe('US dollars for a million tokens received'),
  cache_read: price.describe('The price of those read from the cache; by default that of input'),
  cache_write: price.describe('The price of those written to the cache; by default that of input'),
  context_tokens: z.int().min(1024).optional().describe('Its context window'),
  output_tokens: z.int().min(1).optional().describe('The most tokens that one reply may hold'),
  tools: z.boolean().optional().describe('Whether it calls tools natively'),
  pictures: z.boolean().optional().describe('Whether it takes pictures'),
  reasoning: z.boolean().optional().describe('Whether it reasons before it answers'),
  structured_output: z.boolean().optional().describe('Whether its provider can hold a reply to a schema'),
  reasoning_field: z
    .enum(REASONING_FIELDS)
    .optional()
    .describe('The field of a chat message in which it wants its reasoning back'),
});

export const modelSettings = defineSettings({
  section: 'models',
  schema: z.strictObject({
    default: chain('The model for every role, as provider/name. A comma-separated list is a fallback chain'),
    agent: chain('The model that does the work'),
    plan: chain('The model that plans'),
    judge: chain('The model that judges the work'),
    fast: chain('The model for small jobs'),
    vision: chain('The model that looks at images'),
    order: z
      .enum(['given', 'verdicts'])
      .default('given')
      .describe('"verdicts" reorders the agent\'s fallback chain by how often each model\'s work was verified'),
    embedder: searchModel('The model that turns text into vectors for search, or "none" to search by keyword only'),
    reranker: searchModel('The model that reorders the results of a search'),
    context_tokens: z.int().min(1024).optional().describe("The model's context window, in place of the known one"),
    tool_calling: z
      .enum(['auto', 'structured'])
      .default('auto')
      .describe('"structured" has the model decide through JSON even if it accepts native tools'),
    idle_seconds: z
      .number()
      .positive()
      .max(86_400)
      .optional()
      .describe(
        'How long a reply may stall before it is retried. By default 300, or 1800 while the model may be thinking',
      ),
    retries: z
      .int()
      .min(0)
      .max(20)
      .optional()
      .describe(
        'How often a request is retried after a passing fault. By default 5, or 18 if the provider is overloaded',
      ),
    catalog: z
      .record(z.string(), facts)
      .default({})
      .describe(
        'Prices for a million tokens, limits and abilities, as in { "ollama/big" = { input = 1, output = 4, context_tokens = 32000 } }',
      ),
    catalog_url: z
      .url({ protocol: /^https?$/ })
      .default('https://models.dev/api.json')
      .describe('Where "heddle models refresh" gets the catalogue'),
  }),
  env: {
    HEDDLE_MODEL: 'default',
    ...Object.fromEntries(ROLES.map((role) => [`HEDDLE_MODEL_${role.toUpperCase()}`, role])),
    HEDDLE_EMBEDDER: 'embedder',
    HEDDLE_RERANKER: 'reranker',
    HEDDLE_CONTEXT_TOKENS: 'context_tokens',
    HEDDLE_TOOL_CALLING: 'tool_calling',
  },
  implies: { default: ROLES },
  needsTrust(key, value, usersOwn) {
    // A lower price would loosen a limit in dollars.
    if (key === 'catalog_url') return true;
    if (key.startsWith('catalog.')) return !key.endsWith('.context_tokens');
    // A hosted embedder is sent every document that is indexed.
    if (key === 'embedder' || key === 'reranker') return ![LOCAL_DEFAULT, NO_EMBEDDER, usersOwn].includes(value);
    // Another provider would be sent the files that the user meant for their own.
    const others = providersIn(value).filter((provider) => !providersIn(usersOwn).includes(provider));
    const moved = usersOwn !== undefined && others.length > 0;
    // These would spend credentials that the user has for other reasons.
    const borrows = others.includes('bedrock') || others.includes('vertex');
    return moved || borrows || loadsLocalFile(value);
  },
});

/** A verdict is on the agent's work, so it says nothing of a model in another role. */
export const orderOf = async (role: ChatRole, ctx: Context): Promise<'given' | 'verdicts'> =>
  role === 'agent' ? (await ctx.settings(modelSettings)).order : 'given';
