import { HealthCheck, Http, Installer } from '../../contracts/index.ts';
import { type Context, definePack, provide } from '../../kernel/index.ts';
import { DirectHttp } from './direct-http.ts';
import { doctor } from './doctor.ts';

async function createHttp({ env }: Context): Promise<Http> {
  const read = (name: string) => env[name.toLowerCase()] || env[name] || '';
  const proxies = { httpProxy: read('HTTP_PROXY'), httpsProxy: read('HTTPS_PROXY'), noProxy: read('NO_PROXY') };
  if (!proxies.httpProxy && !proxies.httpsProxy) return new DirectHttp();
  return (await import('./proxied-http.ts')).proxiedHttp(proxies);
}

export const systemPack = definePack({
  name: 'system',
  commands: [doctor],
  provides: [
    provide(Http, createHttp),
    provide(Installer, async (ctx) => (await import('./installer.ts')).createInstaller(ctx)),
    provide(HealthCheck, () => () => `${process.version} on ${process.platform}-${process.arch}`, { name: 'node' }),
  ],
});
