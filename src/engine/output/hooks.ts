import { defineService, HeddleError, type Prompt, renderPrompt } from '../../kernel/index.ts';
import { jsonIn } from '../../lib/json-answer.ts';
import type { RunHooks } from '../hooks.ts';
import { runOf } from '../run.ts';

// Holds a run's answer to `--output-schema`. The engine's pack comes first, so this sees the answer after all others.

export const OUTPUT_HOOKS = 'output schema';
const MAX_TRIES = 3;

/** It is not in the journal, so that a resume has as many tries again. */
const failedTries = defineService('run', () => ({ count: 0 }));

export const outputPrompts: Readonly<Record<string, Prompt>> = {
  'output.schema': ({ schema }) =>
    `A program reads your final answer to this goal. Work as usual, then answer with one JSON value and nothing else. It must fit this JSON Schema:\n${schema}`,
  'output.invalid': ({ problems, schema }) =>
    `A program cannot read that answer:\n${problems}\nAnswer again with one JSON value and nothing else. It must fit this JSON Schema:\n${schema}`,
};

export const outputHooks: RunHooks = {
  async aroundRun(request, ctx, next) {
    if (request.kind !== 'start' || request.input.outputSchema === undefined) return next(request);
    const outputSchema = await (await import('./schema.ts')).loadSchema(request.input.outputSchema, ctx);
    return next({ ...request, input: { ...request.input, outputSchema } });
  },

  terms: ({ input: { outputSchema: given }, before }) => ({
    outputSchema: typeof given === 'object' ? given : before?.outputSchema,
  }),

  async reminder(_, ctx) {
    const run = runOf(ctx);
    const schema = run?.state.terms.outputSchema;
    if (!schema) return undefined;
    // What this hook returns is clipped to fit, and a part of a schema is of no use.
    const text = await renderPrompt(ctx, 'output.schema', { schema: JSON.stringify(schema) });
    run.record({ type: 'noted', about: 'reminder', text });
    return undefined;
  },

  async beforeFinish({ stop, mayRetry }, run) {
    const { terms, attempt } = run.state;
    if (!terms.outputSchema || stop !== 'answered') return undefined;
    // Other hooks dress the answer for people, so this is the model's own text.
    const json = jsonIn(attempt.text);
    const validate = (await import('./schema.ts')).validatorFor(terms.outputSchema);
    const problems = json === undefined ? ['it is not one JSON value'] : validate(JSON.parse(json));
    if (problems.length === 0) return { answer: json };

    const tries = await run.ctx.require(failedTries);
    if (!mayRetry || ++tries.count >= MAX_TRIES)
      throw new HeddleError('invalid_output', `The answer does not fit the output schema: ${problems.join('; ')}.`);
    const values = {
      problems: problems.map((problem) => `- ${problem}`).join('\n'),
      schema: JSON.stringify(terms.outputSchema),
    };
    return { objection: await renderPrompt(run.ctx, 'output.invalid', values) };
  },
};
