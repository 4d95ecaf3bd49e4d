import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Browser,
  type BrowserPage,
  type Context,
  CopiedFrom,
  type HealthCheck,
  HeddleError,
  Workspace,
} from 'heddle/pack';
import type { Browser as Chromium } from 'playwright-core';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { makeScratchIn, removeScratch } from '../../../lib/scratch.ts';
import { webGateway } from '../gateway/index.ts';
import { findBrowser } from './find-browser.ts';
import { PlaywrightPage } from './page.ts';
import { DEAD_DOMAIN } from './workspace-files.ts';

const NO_BROWSER =
  'No Chrome, Chromium or Edge was found. Install one (apt-get install chromium, or brew install --cask google-chrome), or set path in [browser].';

/** A cancelled run waits no longer for the browser, which goes on closing, or is killed as the process exits. */
const CANCELLED_MS = 300;
const START_SECONDS = 60;
const PASSED_ON = /^(PATH|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR)$/;

const SWITCHES = [
  // The proxy resolves names. Whatever would go around it finds no address, even when it is given a number.
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--disable-quic',
  // Chrome reads the first, and its headless shell the second.
  '--webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
  // Otherwise each form's shape is sent to Google, through the page's own proxy.
  `--autofill-server-url=https://autofill.${DEAD_DOMAIN}/`,
];

const PREFERENCES = {
  // Otherwise an error page tests the network, by asking Google's name server directly.
  alternate_error_pages: { enabled: false },
  // No names are looked up, nor connections opened, ahead of a click.
  net: { network_prediction_options: 2 },
};

function makeProfile(folder: string): string {
  const profile = join(folder, 'profile');
  mkdirSync(join(profile, 'Default'), { recursive: true });
  writeFileSync(join(profile, 'Default/Preferences'), JSON.stringify(PREFERENCES));
  writeFileSync(join(profile, 'Local State'), JSON.stringify({ dns_over_https: { mode: 'off' } }));
  return profile;
}

function whyNot(program: string, error: unknown): string {
  const log = messageOf(error);
  if (/sandboxing failed|No usable sandbox|SUID sandbox/i.test(log)) {
    return `${program} could not start its own sandbox, and Heddle does not run it without. Allow it user namespaces, or install chromium-sandbox or Google Chrome.`;
  }
  const said = [...log.matchAll(/\[err\] (.+)/g)].at(-1)?.[1] ?? log.split('\n')[0] ?? '';
  return `${program} did not start: ${oneLine(said, 300)} Set path in [browser] to a working Chrome, Chromium or Edge.`;
}

interface Launched {
  readonly browser: Chromium;
  close(): Promise<void>;
}

/** It is driven through a pipe, and exits when that closes, which covers `kill -9`. */
async function launch(ctx: Context): Promise<Launched> {
  const program = await findBrowser(ctx);
  if (!program) throw new HeddleError('not_ready', NO_BROWSER);
  const { chromium } = await import('playwright-core');
  const folder = makeScratchIn(join(ctx.home, 'browser'));
  try {
    const profile = await chromium.launchPersistentContext(makeProfile(folder), {
      executablePath: program,
      artifactsDir: join(folder, 'artifacts'),
      headless: true,
      chromiumSandbox: process.getuid?.() !== 0,
      args: SWITCHES,
      // Pages have contexts of their own, with the real proxy. This one is left to the browser's calls to its maker.
      proxy: { server: `http://${DEAD_DOMAIN}`, bypass: '<-loopback>' },
      env: {
        // With no locale, as in most containers, Chromium names a download "download" if its name is not ASCII.
        ...(process.platform === 'linux' && { LC_CTYPE: 'C.UTF-8' }),
        ...Object.fromEntries(Object.entries(ctx.env).filter(([name]) => PASSED_ON.test(name))),
        HOME: folder,
      },
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
      timeout: START_SECONDS * 1000,
    });
    return {
      browser: profile.browser() as Chromium,
      close: () => profile.close().finally(() => removeScratch(folder)),
    };
  } catch (error) {
    removeScratch(folder);
    throw new HeddleError('not_ready', whyNot(program, error));
  }
}

/** A copy of the workspace shares the original's installed packages, which its pages may load too. */
function withPackages(workspace: Workspace, original: Workspace | undefined): Workspace {
  const holding = (path: string) => (original && /(^|\/)node_modules\/(?!.*\.\.\/)/.test(path) ? original : workspace);
  return { ...workspace, resolve: (path, access) => holding(path).resolve(path, access) };
}

export async function installedBrowser(ctx: Context): Promise<Browser & AsyncDisposable> {
  const gateway = await ctx.require(webGateway);
  const workspace =
    ctx.place.workspace === null
      ? undefined
      : withPackages(await ctx.require(Workspace), ctx.bound(CopiedFrom)?.workspace);
  const pages = new Set<PlaywrightPage>();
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
    async newPage({ localOnly = false } = {}): Promise<BrowserPage> {
      const { browser } = await running();
      const page = await PlaywrightPage.start(browser, { gateway, workspace, localOnly });
      pages.add(page);
      return page;
    },
    async [Symbol.asyncDispose]() {
      await Promise.all([...pages].map((page) => page.disconnect()));
      const closed = latest.then((last) => last?.close());
      await (ctx.signal.aborted ? Promise.race([closed, sleep(CANCELLED_MS)]) : closed);
    },
  };
}

export const checkBrowser: HealthCheck = async (ctx) => {
  const program = await findBrowser(ctx);
  if (!program) return { missing: NO_BROWSER };
  const { browser, close } = await launch(ctx);
  const version = browser.version();
  await close();
  return `${program} starts (version ${version}).`;
};
