import { type Context, defineCommand, defineService, HeddleError, oncePerRun, type Permission } from 'heddle/pack';
import { webGateway } from '../gateway/index.ts';
import { findBrowser } from './find-browser.ts';
import { actInput, isPassive, openInput, readInput } from './inputs.ts';

const agentPage = defineService('run', async () => new (await import('./agent-page.ts')).AgentPage());

/** A database's address, or a mock in a test, is no page. */
const ABOUT_A_PAGE =
  /(?<!@|(?<!https?):\/\/)\b(localhost|127\.0\.0\.1):(?!(5432|3306|6379|27017)\b)\d|\b(mock-?ups?|screenshots?|(web|landing) ?page|in (a|the|my) browser)\b/i;

const shared = {
  group: {
    name: 'browser',
    description: 'use a web page: see it, click, fill in forms, get its errors',
    cue: ABOUT_A_PAGE,
  },
  surfaces: ['model'],
  permissions: ['read'],
  confined: true,
  paths: () => [],
  // A path that is set wrongly is for a call to explain.
  available: oncePerRun((ctx) => findBrowser(ctx).then(Boolean, () => true)),
  render: (text: string) => text,
} as const;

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

/** A page of the run's own may have its server change files, and any address may be a download. */
const mayWrite = ({ guards }: Context): Permission[] => (guards.readOnly ? [] : ['write']);

export const browserOpen = defineCommand({
  ...shared,
  name: 'browser open',
  description:
    "Open a URL or a workspace file in a browser, and get its elements and errors. localhost is your server, or else the user's.",
  input: openInput,
  paths: ({ url }) => [addressOf(url)].filter((address) => typeof address === 'string'),
  async permissionsFor({ url }, ctx) {
    const address = addressOf(url);
    if (typeof address === 'string') return mayWrite(ctx);
    return (await ctx.require(webGateway)).isOwn(address) ? ['write'] : ['network', ...mayWrite(ctx)];
  },
  async run({ url, ...view }, ctx) {
    const address = addressOf(url);
    if (address instanceof URL)
      await (await ctx.require(webGateway)).admit(address, { command: 'browser open', input: { url } }, ctx);
    return (await ctx.require(agentPage)).open(address, view, ctx);
  },
});

export const browserAct = defineCommand({
  ...shared,
  name: 'browser act',
  description: 'Act on a [ref=…] of the page, and get the page.',
  input: actInput,
  paths: ({ action, text }) => (action === 'upload' && text ? [text] : []),
  // The call names its site, and the page is held to that. A look at the page now could be out of date when it runs.
  async permissionsFor({ action, site }, ctx) {
    const isOutside = site !== undefined && !(await ctx.require(webGateway)).isOwn(new URL(site));
    if (isPassive(action)) return isOutside ? ['network'] : mayWrite(ctx);
    return isOutside ? ['network', 'write'] : ['write'];
  },
  target: ({ site }) => site && new URL(site).origin,
  run: async (input, ctx) => (await ctx.require(agentPage)).act(input, ctx),
});

export const browserRead = defineCommand({
  ...shared,
  name: 'browser read',
  description: 'Get the page again.',
  input: readInput,
  run: async (input, ctx) => (await ctx.require(agentPage)).read(input, ctx),
});
