import { type Context, defineCommand, defineService, HeddleError, oncePerRun, type Permission } from 'heddle/pack';
import { webGateway } from '../gateway/index.ts';
import { findBrowser } from './find-browser.ts';
import { actInput, isPassive, openInput, readInput } from './inputs.ts';

const agentPage = defineService('run', async () => new (await import('./agent-page.ts')).AgentPage());

const shared = {
  group: { name: 'browser', description: 'use a web page: read it, click, fill in forms, see its errors' },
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

/** A page of the run's own may have its server change files. */
const onOwnPage = ({ guards }: Context): Permission[] => (guards.readOnly ? [] : ['write']);

export const browserOpen = defineCommand({
  ...shared,
  name: 'browser open',
  description:
    'Open a URL or a workspace file in a headless browser, and get its elements, each with a [ref=…], and its errors. localhost is a server that you started. Use code, the shell or fetch where they can do the job, the browser next, and the desktop last.',
  input: openInput,
  paths: ({ url }) => [addressOf(url)].filter((address) => typeof address === 'string'),
  async permissionsFor({ url }, ctx) {
    const address = addressOf(url);
    if (typeof address === 'string') return onOwnPage(ctx);
    return (await ctx.require(webGateway)).isOwn(address) ? ['write'] : ['network'];
  },
  async run({ url, timeoutSeconds }, ctx) {
    const address = addressOf(url);
    if (address instanceof URL)
      await (await ctx.require(webGateway)).admit(address, { command: 'browser open', input: { url } }, ctx);
    return (await ctx.require(agentPage)).open(address, timeoutSeconds, ctx);
  },
});

export const browserAct = defineCommand({
  ...shared,
  name: 'browser act',
  description: "Do one thing in the browser's page, and get the page as it is then.",
  input: actInput,
  paths: ({ action, text }) => (action === 'upload' && text ? [text] : []),
  // The call names its site, and the page is held to that. A look at the page now could be out of date when it runs.
  async permissionsFor({ action, site }, ctx) {
    const isOutside = site !== undefined && !(await ctx.require(webGateway)).isOwn(new URL(site));
    if (isPassive(action)) return isOutside ? ['network'] : onOwnPage(ctx);
    return isOutside ? ['network', 'write'] : ['write'];
  },
  target: ({ site }) => site && new URL(site).origin,
  run: async (input, ctx) => (await ctx.require(agentPage)).act(input, ctx),
});

export const browserRead = defineCommand({
  ...shared,
  name: 'browser read',
  description: "Read the browser's page again.",
  input: readInput,
  run: async (input, ctx) => (await ctx.require(agentPage)).read(input, ctx),
});
