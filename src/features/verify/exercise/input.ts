import { isTable } from 'heddle/pack';
import * as z from 'zod';

/** A refinement stays out of the schema, in which these limits would take 400 bytes of a request. */
const text = (max: number) => z.string().refine(({ length }) => length <= max, `it is over ${max} characters`);

const command = text(20_000).refine((line) => line.trim() && !line.includes('\0'), 'it must be a command');

const expected = text(2000).refine(
  (wanted) => wanted.trim(),
  'it is empty, so it proves nothing; give text or omit it',
);

/** Providers differ on objects with free keys, so the schema asks for text. A model may still send the value itself. */
const jsonText = (max: number) =>
  z.preprocess((value) => (typeof value === 'object' ? JSON.stringify(value) : value), text(max));

const headerLines = (value: unknown) =>
  isTable(value) ? Object.entries(value).map(([name, content]) => `${name}: ${content}`) : value;

/** Models send null or an empty list for a field that they mean to leave out. */
const withoutBlanks = (value: unknown) =>
  isTable(value)
    ? Object.fromEntries(
        Object.entries(value).filter(
          ([name, field]) =>
            field !== null &&
            !(name === 'screenshot' && field === false) &&
            !(name === 'keys' && Array.isArray(field) && field.length === 0),
        ),
      )
    : value;

/** The address of a server on this machine is its port and a path. */
function withPorts(value: unknown): unknown {
  if (!isTable(value)) return value;
  const field = 'page' in value ? 'page' : 'request';
  const [, port, path] =
    /^(?:http:\/\/)?(?:localhost|127\.0\.0\.1|\[::1\]):(\d+)(\/.*)?$/is.exec(String(value[field])) ?? [];
  return port ? { ...value, [field]: path ?? '/', port: Number(port) } : value;
}

const step = () =>
  z
    .strictObject({
      run: command.describe('A bash command to run to its end'),
      stdin: text(100_000),
      serve: command.describe('A command that starts a server on "port"'),
      port: z.int().min(1).max(65_535).describe("Without serve, that of a running server, yours or the user's"),
      request: text(8000).describe('A path to request from that server'),
      method: text(20),
      headers: z.preprocess(headerLines, z.array(text(8000)).max(30)).describe('Each as "Name: value"'),
      body: jsonText(100_000),
      terminal: command.describe('A command to start in an 80x24 terminal'),
      type: text(2000).describe('Text to type there'),
      keys: z.array(text(20)).max(100).describe('Keys to press after it, such as Enter, Escape, Up, Ctrl-C'),
      page: text(8000).min(1).describe('Opens a browser at a /path of that server, or at a workspace file'),
      click: expected.describe('The name, label or text of what to click there'),
      fill: expected.describe('The label of a field to fill with "value"'),
      select: expected.describe('The label of a list in which to choose "value"'),
      value: text(100_000),
      role: z
        .string()
        .regex(/^[a-z]{1,20}$/, 'expected a role such as button')
        .describe('Narrows those three, such as button or link'),
      press: text(40).min(1).describe('A key to press in the page'),
      looksLike: text(1000)
        .min(1)
        .describe("The user's picture, attached or a file, that the page must match. It sets the viewport"),
      screenshot: z
        .preprocess((given) => (given === true ? 'viewport' : given), z.enum(['viewport', 'full']))
        .describe('Shows you and the judge the page'),
      viewport: text(20).describe('Such as 390x844'),
      allowErrors: z.boolean().describe('An uncaught JavaScript error fails a page step without this'),
      contains: expected.describe('Text that the output, response body, screen or page must have'),
      lacks: expected.describe('Text that it must not have'),
      matches: expected.describe('A regular expression that it must match'),
      exitCode: z.int().min(0).max(255).describe('For run, 0 by default. In a terminal, waits for the exit'),
      status: z.int().min(100).max(599).describe('Any 2xx by default'),
      json: jsonText(10_000).describe('JSON whose fields the response must have'),
      timeoutSeconds: z.number().positive().max(300),
    })
    .partial();

export const exerciseInput = () =>
  z.strictObject({
    name: z.string().trim().min(1).max(200).describe('What it proves'),
    steps: z
      .array(z.preprocess((given) => withPorts(withoutBlanks(given)), step()))
      .min(1)
      .max(50),
  });

export type Step = z.output<ReturnType<typeof step>>;
export type ExerciseInput = z.output<ReturnType<typeof exerciseInput>>;
