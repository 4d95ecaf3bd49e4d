import * as z from 'zod';
import { type Context, defineSettings } from '../kernel/index.ts';
import { type ChatRole, EFFORTS, ROLES } from '../protocol/index.ts';
import { givenFacts } from './catalog/facts.ts';
import { builtInProvider } from './providers/built-in-providers.ts';

const chain = (description: string) => z.string().trim().min(1).optional().describe(description);

const effort = (description: string) =>
  z.string().trim().toLowerCase().pipe(z.enum(EFFORTS)).optional().describe(description);

// A path or a hub repository after "local/" has native code load a file of the workspace's choosing.
const loadsLocalFile = (value: unknown) => /(^|,)\s*local\/(?!auto\s*(,|$))/i.test(String(value));

const providersIn = (chain: unknown): string[] =>
  String(chain)
    .toLowerCase()
    .match(/(?<=^\s*|,\s*)[^\s,/]+(?=\/)/g) ?? [];

export const NO_EMBEDDER = 'none';

const LOCAL_DEFAULT = 'local/auto';
const searchModel = (description: string) => z.string().trim().min(1).default(LOCAL_DEFAULT).describe(description);

export const modelSettings = defineSettings({
  section: 'models',
  schema: z.strictObject({
    default: chain('The model for every role, as provider/name. A comma-separated list is a fallback chain'),
    agent: chain('The model that does the work'),
    plan: chain('The model that plans'),
    judge: chain('The model that judges the work'),
    fast: chain('The model for small jobs'),
    vision: chain('The model that looks at images'),
    effort: effort(
      "How hard the agent and plan roles think: low, medium, high or max. By default the provider's choice",
    ),
    agent_effort: effort('The effort of the agent role'),
    plan_effort: effort('The effort of the plan role'),
    judge_effort: effort('The effort of the judge role'),
    fast_effort: effort('The effort of the fast role'),
    vision_effort: effort('The effort of the vision role'),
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
      .record(z.string(), givenFacts)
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
    HEDDLE_EFFORT: 'effort',
    HEDDLE_EMBEDDER: 'embedder',
    HEDDLE_RERANKER: 'reranker',
    HEDDLE_CONTEXT_TOKENS: 'context_tokens',
    HEDDLE_TOOL_CALLING: 'tool_calling',
  },
  implies: { default: ROLES, effort: ['agent_effort', 'plan_effort'] },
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
    const borrows = others.some((name) => ['bedrock', 'vertex'].includes(builtInProvider(name)?.protocol ?? ''));
    return moved || borrows || loadsLocalFile(value);
  },
});

/** A verdict is on the agent's work, so it says nothing of a model in another role. */
export const orderOf = async (role: ChatRole, ctx: Context): Promise<'given' | 'verdicts'> =>
  role === 'agent' ? (await ctx.settings(modelSettings)).order : 'given';
