import { setTimeout as sleep } from 'node:timers/promises';
import { type Browser, type BrowserPage, type Context, CopiedFrom, Workspace } from 'heddle/pack';
import { Gateway } from '../gateway-contract.ts';
import { DEAD_DOMAIN, type Launched, launch } from './launch.ts';
import { Session } from './session.ts';

/** No provider scales a picture of this size. */
const VIEWPORT = { width: 1024, height: 768 };
/** A cancelled run waits no longer for the browser, which goes on closing, or is killed as the process exits. */
const CANCELLED_MS = 300;

function withPackages(workspace: Workspace, original: Workspace | undefined): Workspace {
  const holding = (path: string) => (original && /(^|\/)node_modules\/(?!.*\.\.\/)/.test(path) ? original : workspace);
  return { ...workspace, resolve: (path, access) => holding(path).resolve(path, access) };
}

export async function installedBrowser(ctx: Context): Promise<Browser & AsyncDisposable> {
  const gateway = await ctx.require(Gateway);
  const workspace =
    ctx.place.workspace === null ? undefined : withPackages(await ctx.require(Workspace), ctx.bound(CopiedFrom));
  let latest: Promise<Launched | undefined> = Promise.resolve(undefined);

  /** Starts it again if it has died. */
  function running(): Promise<Launched> {
    const next = latest.then(async (last) => {
      if (last?.browser.isConnected()) return last;
      await last?.close();
      return launch(ctx);
    });
    latest = next.catch(() => undefined);
    return next;
  }

  return {
    async newPage({ homebound = false } = {}): Promise<BrowserPage> {
      const { browser } = await running();
      const context = await browser.newContext({
        proxy: { ...(await gateway.proxy()), bypass: `<-loopback>,.${DEAD_DOMAIN}` },
        viewport: VIEWPORT,
        acceptDownloads: false,
        // Their requests would pass by the routing.
        serviceWorkers: 'block',
      });
      return Session.start(context, { gateway, workspace, homebound });
    },
    async [Symbol.asyncDispose]() {
      const closed = latest.then((last) => last?.close());
      await (ctx.signal.aborted ? Promise.race([closed, sleep(CANCELLED_MS)]) : closed);
    },
  };
}
