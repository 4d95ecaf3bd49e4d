import dns from 'node:dns';
import { networkInterfaces } from 'node:os';
import type { Context } from 'heddle/pack';
import type { Gateway } from './gateway-contract.ts';
import { authorityOf, targetOf } from './host.ts';
import { ProxyServer } from './proxy.ts';
import { openRoute } from './routes.ts';
import { AddressRule, type Surroundings } from './rule.ts';
import { webSettings } from './settings.ts';

const THIS_MACHINE: Surroundings = {
  resolve: async (name) => (await dns.promises.lookup(name, { all: true })).map(({ address }) => address),
  ownAddresses: () => Object.values(networkInterfaces()).flatMap((own = []) => own.map(({ address }) => address)),
};

export async function createGateway(ctx: Context): Promise<Gateway & AsyncDisposable> {
  const rule = new AddressRule((await ctx.settings(webSettings)).allow, THIS_MACHINE);
  const server = new ProxyServer((target, tunnelled, signal) => openRoute(target, { tunnelled, rule, signal }, ctx));
  let listening: ReturnType<Gateway['proxy']> | undefined;
  return {
    proxy: () => (listening ??= server.listen()),
    isOwn: (url) => rule.isOwn(targetOf(url)),
    faultOf: (url) => server.faults.get(authorityOf(targetOf(url))),
    [Symbol.asyncDispose]: async () => listening?.then(() => server.close()),
  };
}
