import * as z from 'zod';
import { type Context, frontEndOf, type Layer } from '../kernel/index.ts';
import { toLineFeeds } from '../lib/line-ends.ts';
import { modelFlag } from '../models/models.ts';
import { EFFORTS } from '../protocol/index.ts';
import { runName } from '../store/find.ts';
import { duration } from './settings.ts';

const MAX_CHARACTERS = 1_000_000;

const words = (whenEmpty: string) =>
  z
    .string()
    .overwrite(toLineFeeds)
    .trim()
    .min(1, whenEmpty)
    .max(MAX_CHARACTERS, 'it is over 1,000,000 characters. Put the text in a file, and name the file');

/** A command that is given as a check. */
export const checkCommand = z
  .string()
  .trim()
  .min(1, 'give the command to run')
  .refine((text) => text.length < 10_000 && !text.includes('\0'), 'it must be text of under 10,000 characters');

/** What a start and a resume both take. */
const terms = {
  model: modelFlag,
  effort: z
    .preprocess((given) => (typeof given === 'string' ? given.toLowerCase() : given), z.enum(EFFORTS))
    .optional()
    .describe("How hard the model thinks; by default the provider's choice"),
  maxSteps: z
    .int()
    .min(1)
    .optional()
    .meta({ description: 'The most decisions to take in all (100)', forClients: 'The most decisions to take in all' }),
  maxCalls: z.int().min(1).optional().meta({
    description: 'The most model requests to make in all (150)',
    forClients: 'The most model requests to make in all',
  }),
  maxCost: z.number().positive().optional().meta({
    description: 'The most to spend in all',
    valueName: 'dollars',
    forClients: 'The most to spend in all, in US dollars',
  }),
  timeout: duration
    .optional()
    .meta({ description: 'The longest to work in all: seconds, or 20m, or 2h', valueName: 'time' }),
  verify: z.boolean().optional().meta({
    description: 'Test and judge each change, even with the fallback local model',
    negated: 'Do not test or judge a change. Checks still run',
    forClients: 'Whether to run the tests with and without a change, and judge it',
  }),
  check: z
    .array(checkCommand)
    .max(50)
    .default([])
    .meta({ description: 'A command that Heddle runs on the final files, and that must pass', valueName: 'command' }),
  requireVerified: z.boolean().default(false).meta({
    description: 'Exit with 5 unless the answer was verified',
    forClients: 'Count an answer as a failure unless it was verified',
  }),
  readOnly: z.boolean().default(false).describe('Change nothing: commands see the workspace read-only'),
  network: z.boolean().default(true).meta({
    description: 'Withhold every tool that reaches the network',
    forClients: 'False withholds every tool that reaches the network',
  }),
  ask: z.boolean().default(true).meta({
    description: 'Do not let the model ask questions',
    forClients: 'False keeps the run from stopping to ask a question',
  }),
  trust: z
    .boolean()
    .default(false)
    .meta({ description: "Apply the guarded keys in the workspace's heddle.toml", cliOnly: true }),
};

const gitName = z
  .string()
  .trim()
  .max(2000)
  .refine((name) => /^[^-\p{C}][^\p{C}]*$/u.test(name), 'expected printable text that does not start with "-"');

const role = z.enum(['user', 'assistant']);
const message = z.union(
  [
    z.object({ role, text: z.string() }),
    z.object({ role, content: z.string() }).transform(({ role, content }) => ({ role, text: content })),
  ],
  { error: 'expected { role: "user" or "assistant", text }' },
);

/** The flags of `run`. */
export const runInput = z.strictObject({
  goal: words('say what to do, as in: heddle run "Summarise README.md"').meta({
    description: 'What to do or answer. Piped text is added as data; "-" reads the goal itself from stdin',
    forClients: 'What to do or answer, with all that is needed to understand it',
  }),
  workspace: z
    .union([z.string().min(1), z.literal(false)])
    .optional()
    .meta({
      description: 'The folder to work in; by default the enclosing git root, else this folder',
      valueName: 'dir',
      cliOnly: true,
    }),
  attach: z.array(z.string().min(1)).max(50).optional().meta({
    description: 'A picture, text file or document to send with the goal',
    valueName: 'file',
    forClients: 'Pictures, text files or documents in the workspace, to send with the goal',
  }),
  addDir: z
    .array(z.string().min(1))
    .default([])
    .meta({ description: 'Another folder that the tools may use', valueName: 'dir', cliOnly: true }),
  session: z
    .string()
    // As a pattern in the schema, it would need a dialect that a client's validator may lack.
    .refine((name) => /^[^\p{C}]{1,128}$/u.test(name), 'expected up to 128 printable characters')
    .optional()
    .meta({ description: 'Go on with this session, or "last"; a new name starts one', valueName: 'id' }),
  mode: z.string().optional().meta({
    description: 'How to work; plan and find change nothing',
    valueName: 'solve|plan|find|summarise',
    forClients: 'solve, plan, find or summarise; plan and find change nothing',
  }),
  sandbox: z.string().optional().meta({
    description: 'Where commands run. "none" is your word that this machine is disposable',
    valueName: 'auto|none|container:NAME',
    cliOnly: true,
  }),
  sandboxNetwork: z
    .boolean()
    .optional()
    .meta({ description: 'Give every sandboxed command the network', cliOnly: true }),
  allow: z.array(z.string()).optional().meta({
    description: 'Consent ahead of time to a tool, a command such as "git push *", or host:example.com',
    valueName: 'rule',
    cliOnly: true,
  }),
  showSecrets: z.array(z.string().min(1)).optional().meta({
    description: "Let the model see this file's secrets; the path is from the top of the workspace",
    valueName: 'file',
    cliOnly: true,
  }),
  queue: z.boolean().optional().meta({
    description: 'Hand the run to the workers, and print its id. It needs HEDDLE_DATABASE_URL',
    cliOnly: true,
  }),
  repo: gitName.optional().meta({
    description: "With --queue, the repository to work on; by default the workspace's origin",
    valueName: 'url',
    cliOnly: true,
  }),
  commit: gitName.optional().meta({
    description: 'With --queue, the commit, branch or tag to start from; by default HEAD',
    valueName: 'ref',
    cliOnly: true,
  }),
  follow: z
    .boolean()
    .optional()
    .meta({ description: 'With --queue, stay with the run as if it ran here', cliOnly: true }),
  outputSchema: z
    .union([z.record(z.string(), z.unknown()), z.string().min(1)], { error: 'expected a JSON Schema' })
    .optional()
    .meta({
      description: 'A JSON Schema that the answer must fit. Only that JSON is printed',
      valueName: 'file',
      forClients: 'A JSON Schema, as an object, that the answer must fit. The result has the value as "output"',
    }),
  history: z
    .array(message)
    .max(100_000)
    .optional()
    .meta({ description: 'Earlier messages that the caller keeps', flag: false }),
  ...terms,
});

export const resumeInput = () =>
  z.strictObject({
    run: runName,
    answer: words('give the answer as text').optional().meta({
      description: 'The answer to the question that the run waits on; "-" reads stdin',
      valueName: 'text',
      forClients: 'The answer to the question that the run waits on',
    }),
    seq: z
      .int()
      .min(1)
      .optional()
      .describe(
        "Go on only if the run has not moved past its result's seq, so that an answer meets the question that was seen",
      ),
    queue: z
      .boolean()
      .optional()
      .meta({ description: 'For a queued run: hand it back to the workers, and do not wait for it', cliOnly: true }),
    ...terms,
  });

/** The flags that are settings. */
export const settingsOf = (flags: Pick<RunInput, 'sandbox' | 'sandboxNetwork' | 'allow' | 'showSecrets'>): Layer => ({
  values: {
    sandbox: { mode: flags.sandbox, network: flags.sandboxNetwork },
    consent: { allow: flags.allow },
    secrets: { show: flags.showSecrets },
  },
  origin: () => 'A flag',
});

export type RunInput = z.output<typeof runInput>;
export type ResumeInput = z.output<ReturnType<typeof resumeInput>>;
export type TermsInput = Pick<RunInput, keyof typeof terms | 'outputSchema'>;

/** The flags that the server of this call was started with. */
export const servedFlags = (ctx: Context) => runInput.omit({ goal: true }).parse(frontEndOf(ctx).servedFlags ?? {});
