import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { isAbsolute } from 'node:path';
import { type Context, findProgram, frontEndOf, warning } from 'heddle/pack';
import { unlessAborted } from '../../../../lib/async.ts';
import { messageOf, systemCode } from '../../../../lib/errors.ts';

// Sends a person to the authorization server, and gets its answer back: on loopback, or pasted from another machine.

const WAIT_MINUTES = 10;
const PASTE = 'If the browser is on another machine, its last page will not load. Paste the address of that page here.';

/** Says whether there was a browser to start. The address is one argument, and meets no shell. */
export function openBrowser(url: URL, ctx: Context): boolean {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = ctx.env;
  const name = BROWSER || (process.platform === 'darwin' ? 'open' : (DISPLAY || WAYLAND_DISPLAY) && 'xdg-open');
  const program = name && (isAbsolute(name) ? name : findProgram(name, ctx));
  if (!program) return false;
  spawn(program, [url.href], { cwd: '/', env: ctx.env, stdio: 'ignore', detached: true })
    .on('error', (error) =>
      ctx.emit(warning(`The browser did not start (${messageOf(error)}). Open the address yourself.`)),
    )
    .unref();
  return true;
}

/** Listens for the answer that has this `state`. Any other is turned away, and the wait goes on. */
export async function listenForRedirect(state: string, port: number, ctx: Context) {
  const answer = Promise.withResolvers<URLSearchParams>();
  function offer(address: string): boolean {
    const query = URL.parse(address, 'http://127.0.0.1')?.searchParams;
    if (query?.get('state') !== state || !(query.has('code') || query.has('error'))) return false;
    answer.resolve(query);
    return true;
  }
  const server = createServer(({ url = '' }, response) => {
    const isOurs = offer(url);
    response.writeHead(isOurs ? 200 : 400, { 'content-type': 'text/plain', 'cache-control': 'no-store' });
    response.end(isOurs ? 'Heddle has the answer. You can close this tab.' : 'Heddle is not waiting for this.');
  });
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error) => {
    throw new Error(`port ${port} could not be opened (${systemCode(error)}). Free it, or change oauth_port`);
  });

  async function askForPaste(signal: AbortSignal): Promise<void> {
    for (;;) {
      const pasted = await frontEndOf(ctx).ask?.({ text: PASTE, choices: [] }, signal);
      if (!pasted || offer(pasted.trim())) return;
      ctx.emit(warning('That is not the answer to this sign-in. Paste the whole address, with its code and state.'));
    }
  }

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`,
    async wait(): Promise<URLSearchParams> {
      const over = new AbortController();
      const late = new Error(`no answer came in ${WAIT_MINUTES} minutes`);
      const timer = setTimeout(() => answer.reject(late), WAIT_MINUTES * 60_000);
      askForPaste(AbortSignal.any([over.signal, ctx.signal])).catch(() => {});
      try {
        return await unlessAborted(answer.promise, ctx.signal);
      } finally {
        clearTimeout(timer);
        over.abort();
      }
    },
    [Symbol.dispose]() {
      server.close();
      server.closeAllConnections();
    },
  };
}
