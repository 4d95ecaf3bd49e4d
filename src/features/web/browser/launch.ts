import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, HeddleError } from 'heddle/pack';
import type { Browser } from 'playwright-core';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { makeScratchIn, removeScratch } from '../../../lib/scratch.ts';
import { findBrowser, NO_BROWSER } from './find.ts';

const START_SECONDS = 60;
const PASSED_ON = /^(PATH|LANG|LANGUAGE|LC_\w+|TZ|TMPDIR)$/;

/** Names under it skip the proxy and are never resolved, so what is sent there goes nowhere. */
export const DEAD_DOMAIN = 'heddle.invalid';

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

export interface Launched {
  readonly browser: Browser;
  close(): Promise<void>;
}

/** It is driven through a pipe, and exits when that closes, which covers `kill -9`. */
export async function launch(ctx: Context): Promise<Launched> {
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
      env: { ...Object.fromEntries(Object.entries(ctx.env).filter(([name]) => PASSED_ON.test(name))), HOME: folder },
      handleSIGINT: false,
      handleSIGTERM: false,
      handleSIGHUP: false,
      timeout: START_SECONDS * 1000,
    });
    return { browser: profile.browser() as Browser, close: () => profile.close().finally(() => removeScratch(folder)) };
  } catch (error) {
    removeScratch(folder);
    throw new HeddleError('not_ready', whyNot(program, error));
  }
}
