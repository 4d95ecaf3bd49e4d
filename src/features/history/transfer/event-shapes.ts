import * as z from 'zod';

const text = z.string();
const texts = z.array(text);
const amount = z.number().min(0);
const index = z.int().min(0);
const flag = z.boolean().optional();

const cause = z.object({ code: text, message: text, limit: z.number().optional() });
const range = z.tuple([z.number(), z.number()]);
const position = z.object({ runId: text, index: z.int() });

const terms = {
  effort: z.enum(['low', 'medium', 'high', 'max']).optional(),
  outputSchema: z.record(text, z.unknown()).optional(),
  model: text,
  chosenModel: text.optional(),
  guards: z.object({ readOnly: flag, noNetwork: flag, tools: texts.optional(), withheld: texts.optional() }),
  limits: z.object({ maxSteps: amount, maxCalls: amount, maxCost: amount.optional(), timeout: amount.optional() }),
  requireVerified: flag,
  verify: flag,
  checks: texts.optional(),
  span: z.object({ traceId: text, spanId: text }).optional(),
};

const size = z.object({ width: amount, height: amount });
const shown = z.object({ id: text, size, trueSize: size, bytes: amount });
const pictures = z.array(z.object({ name: text, caption: text, shown: shown.optional() })).optional();
const attached = { pictures, memory: z.record(text, text).optional() };

const meta = z.record(text, z.record(text, z.unknown())).optional();
const part = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['text', 'reasoning']), text, meta }),
  z.object({ type: z.literal('call'), id: text, name: text, args: text, meta }),
]);

const pastMessage = z.object({
  role: z.enum(['user', 'assistant']),
  text,
  id: text.optional(),
  speaker: text.optional(),
  at: text.refine((time) => !Number.isNaN(Date.parse(time)), 'expected a time').optional(),
});

const receipt = z.object({
  reason: text,
  criteria: z.array(
    z.object({
      text,
      status: z.enum(['met', 'unmet', 'blocked', 'unproven']),
      reason: text,
      steps: z.array(z.number()),
    }),
  ),
  checks: z.array(
    z.object({
      kind: z.enum(['command', 'exercise', 'citations']),
      name: text,
      chosenBy: text,
      passed: z.boolean(),
      output: text,
      exitCode: z.number().optional(),
      trouble: text.optional(),
      counts: z.record(text, z.number()).optional(),
      tests: z
        .array(z.object({ name: text, finding: text, file: text.optional(), message: text.optional() }))
        .optional(),
    }),
  ),
  commands: z.array(z.object({ step: index, command: text, exitCode: z.number() })),
  altered: texts,
  lines: z.array(z.object({ path: text, from: index, to: index, status: text })).optional(),
  specialCases: z.array(z.object({ path: text, line: index, code: text })).optional(),
  dispute: text.optional(),
});

const citation = z.discriminatedUnion('supported', [
  z.object({
    supported: z.literal(true),
    number: index,
    source: text,
    quote: text,
    stale: z.enum(['changed', 'deleted', 'reader updated']).optional(),
    page: index.optional(),
    slide: index.optional(),
    sheet: text.optional(),
    cell: index.optional(),
    picture: index.optional(),
    title: text.optional(),
    excerpt: text.optional(),
    columns: texts.optional(),
    context: text.optional(),
    aside: z.enum(['struck', 'comment']).optional(),
    figure: z.literal(true).optional(),
    section: text.optional(),
    rows: range.optional(),
    lines: range.optional(),
  }),
  z.object({ supported: z.literal(false), cited: text, quote: text, problem: text }),
]);

/** The fields that Heddle reads, by the type of event. Other fields and types may come from a later version. */
const FIELDS: Readonly<Record<string, z.ZodRawShape>> = {
  'run.started': {
    ...terms,
    ...attached,
    sessionId: text,
    goal: text,
    prompt: text.optional(),
    role: z.enum(['agent', 'plan', 'judge', 'fast', 'vision']).optional(),
    system: text,
    place: z.object({ workspace: text.nullable(), extraDirs: texts, readOnly: z.boolean() }),
    cwd: text.optional(),
    mode: text.optional(),
    history: z.array(pastMessage).optional(),
    parent: z.object({ runId: text, step: index, index }).optional(),
    imported: z.literal(true).optional(),
    inherited: z.object({ runId: text, seq: index }).optional(),
    queued: z.object({ revision: z.object({ repository: text, commit: text }).optional() }).optional(),
  },
  'run.resumed': {
    ...terms,
    taken: z
      .object({ worker: text, workspace: text.nullable(), system: text.optional(), withheld: texts.optional() })
      .optional(),
  },
  'model.started': { role: text, model: text },
  'model.finished': {
    role: text,
    model: text,
    ms: z.number(),
    usage: z
      .object({
        inputTokens: amount,
        outputTokens: amount,
        cacheReadTokens: amount.optional(),
        cacheWriteTokens: amount.optional(),
      })
      .optional(),
    costUsd: amount.optional(),
    inputPrice: amount.optional(),
    error: cause.optional(),
  },
  decided: {
    model: text,
    tier: text,
    finish: text,
    parts: z.array(part),
    unusable: text.optional(),
    estimate: amount.optional(),
    window: amount.optional(),
  },
  noted: { about: text, text, cause: cause.optional() },
  'tool.started': { index, permissions: texts },
  'tool.finished': {
    index,
    outcome: z.enum(['produced', 'nothing', 'failed']),
    code: text.optional(),
    observation: text,
    files: texts.optional(),
    memory: z.record(text, text).optional(),
    notes: texts.optional(),
    pictures,
    evidence: z.object({ kind: text, command: text.optional(), name: text.optional() }).optional(),
  },
  asked: { index, question: z.object({ text, choices: texts }) },
  reviewed: {
    by: text,
    objection: text.optional(),
    mustCall: z.literal(true).optional(),
    answer: text.optional(),
    citations: z.array(citation).optional(),
  },
  planned: {
    criteria: texts,
    intent: z.enum(['change', 'refactor', 'errand']).optional(),
    heard: index.optional(),
    note: text.optional(),
  },
  compacted: {
    before: amount,
    after: amount,
    from: position.optional(),
    whole: position,
    clip: amount.optional(),
    words: z.array(z.object({ turnId: text, text, standing: flag, hidden: flag })),
    room: amount.optional(),
    omitted: amount,
    summaries: z.array(z.object({ first: text, last: text, text })),
    refused: z.object({ model: text, assumed: amount, tokens: amount }).optional(),
  },
  briefed: {
    instructions: z.record(text, text),
    tools: z.array(
      z.object({ name: text, description: text, schema: z.record(text, z.unknown()), group: text.optional() }),
    ),
    withdrawn: texts.optional(),
    update: z.object({ text, added: texts }).optional(),
  },
  steered: { text, attached: text.optional(), ...attached },
  described: { picture: text, model: text, text, refused: z.literal(true).optional() },
  kept: { key: text, json: text },
  'child.recorded': { index, child: text, seq: index, files: texts.optional(), live: z.record(text, text).optional() },
  delegated: { index, event: z.lazy(() => event) },
  assessed: { verdict: z.enum(['verified', 'rejected', 'unchecked']), receipt },
  'run.stopped': {
    stop: z.enum(['answered', 'waiting', 'budget_exhausted', 'no_decision', 'failed', 'cancelled']),
    cause: cause.optional(),
    draft: text.optional(),
  },
};

const SHAPES = new Map(Object.entries(FIELDS).map(([type, fields]) => [type, z.object(fields)]));

export const event: z.ZodType = z.looseObject({ type: text }).superRefine((value, ctx) => {
  for (const { path, message } of SHAPES.get(value.type)?.safeParse(value).error?.issues ?? [])
    ctx.addIssue({ code: 'custom', path, message });
});
