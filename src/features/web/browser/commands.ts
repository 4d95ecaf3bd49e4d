import {
  type Context,
  defineCommand,
  defineContract,
  HeddleError,
  LOOKING_VERBS,
  oncePerRun,
  PAGE_VERBS,
  type Permission,
} from 'heddle/pack';
import * as z from 'zod';
import { Gateway } from '../gateway-contract.ts';
import { findBrowser } from './find.ts';
import type { LivePage } from './live.ts';

export const Live = defineContract<LivePage>('LivePage');

const shared = {
  group: { name: 'browser', description: 'use a web page: read it, click, fill in forms, see its errors' },
  surfaces: ['model'],
  permissions: ['read'],
  confined: true,
  // A path that is set wrongly is for a call to explain.
  available: oncePerRun((ctx) => findBrowser(ctx).then(Boolean, () => true)),
  render: (text: string) => text,
} as const;

const timeoutSeconds = z.number().positive().max(120).optional();

/** A URL, or else the path of a file. */
function addressOf(text: string): URL | string {
  const written = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?([/?#]|$)/i.test(text) ? `http://${text}` : text;
  if (!/^[a-z][a-z\d+.-]+:/i.test(written)) return text;
  const url = URL.parse(written);
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new HeddleError(
    'invalid_input',
    'The browser opens only an http or https URL, or the path of a workspace file.',
  );
}

/** A page of the run's own may have its server change files. */
const atHome = ({ guards }: Context): Permission[] => (guards.readOnly ? [] : ['write']);

const openInput = () =>
  z.strictObject({
    url: z.string().trim().min(1).max(8000),
    timeoutSeconds,
  });

export const browserOpen = defineCommand({
  ...shared,
  name: 'browser open',
  description:
    'Open a URL or a workspace file in a headless browser, and get its elements, each with a [ref=…], and its errors. localhost is a server that you started. Use code, the shell or fetch where they can do the job, the browser next, and the desktop last.',
  input: openInput,
  async permissionsFor({ url }, ctx) {
    const address = addressOf(url);
    if (typeof address === 'string') return atHome(ctx);
    return (await ctx.require(Gateway)).isOwn(address) ? ['write'] : ['network'];
  },
  run: async ({ url, timeoutSeconds }, ctx) => (await ctx.require(Live)).open(addressOf(url), timeoutSeconds, ctx),
});

const actInput = () =>
  z.strictObject({
    action: z.enum(PAGE_VERBS),
    ref: z
      .string()
      .regex(/^e\d{1,9}$/, 'expected a reference such as e12')
      .optional()
      .describe('The element. press, scroll and back need none'),
    text: z
      .string()
      .max(100_000)
      .optional()
      .describe('fill: the text. select: the option. press: a key, such as Enter. scroll: up or down. upload: a file'),
    site: z
      .string()
      .max(2000)
      .refine(
        (site) => /^https?:\/\//.test(site) && URL.canParse(site),
        'expected an origin such as https://example.com',
      )
      .optional()
      .describe('Only for an outside site: its origin'),
    answer: z.string().max(2000).optional().describe('Accepts a confirm or prompt dialog, with this text'),
    timeoutSeconds,
  });

export const browserAct = defineCommand({
  ...shared,
  name: 'browser act',
  description: "Do one thing in the browser's page, and get the page as it is then.",
  input: actInput,
  // The call names its site, and the page is held to that. A look at the page now could be out of date when it runs.
  async permissionsFor({ action, site }, ctx) {
    const isOutside = site !== undefined && !(await ctx.require(Gateway)).isOwn(new URL(site));
    if (LOOKING_VERBS.includes(action)) return isOutside ? ['network'] : atHome(ctx);
    return isOutside ? ['network', 'write'] : ['write'];
  },
  target: ({ site }) => site && new URL(site).origin,
  run: async (input, ctx) => (await ctx.require(Live)).act(input, ctx),
});

const readInput = () =>
  z.strictObject({
    waitFor: z.string().trim().min(1).max(2000).optional().describe('Text to wait for first'),
    find: z.string().trim().min(1).max(200).optional().describe('Show only the lines around this text'),
    offset: z.int().min(1).optional().describe('The line to start from, in a long page'),
    screenshot: z.boolean().optional().describe("Keep a picture for the user's report"),
    question: z.string().trim().min(1).max(2000).optional().describe('Ask a vision model how the page looks'),
    timeoutSeconds,
  });

export const browserRead = defineCommand({
  ...shared,
  name: 'browser read',
  description: "Read the browser's page again.",
  input: readInput,
  run: async (input, ctx) => (await ctx.require(Live)).read(input, ctx),
});

export type ActInput = z.output<ReturnType<typeof actInput>>;
export type ReadInput = z.output<ReturnType<typeof readInput>>;
