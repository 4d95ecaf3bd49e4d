import { EnvHttpProxyAgent, fetch } from 'undici';
import type { Http, HttpResponse } from '../../contracts/index.ts';
import { HeddleError } from '../../kernel/index.ts';

export interface Proxies {
  readonly httpProxy: string;
  readonly httpsProxy: string;
  readonly noProxy: string;
}

function proxyUrl(value: string, variable: string): string {
  // People often leave the scheme out, and curl takes that as http.
  const url = value && !value.includes('://') ? `http://${value}` : value;
  if (url && !URL.canParse(url)) {
    throw new HeddleError('invalid_config', `${variable} is not a URL. It should look like http://proxy.example:8080.`);
  }
  return url;
}

export function proxiedHttp({ httpProxy, httpsProxy, noProxy }: Proxies): Http & AsyncDisposable {
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: proxyUrl(httpProxy, 'HTTP_PROXY'),
    httpsProxy: proxyUrl(httpsProxy, 'HTTPS_PROXY'),
    noProxy,
    // Callers keep their own idle limits.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  return {
    async fetch(url, request = {}) {
      const redirect = request.body === undefined ? 'follow' : 'manual';
      return (await fetch(url, { ...request, redirect, dispatcher })) as HttpResponse;
    },
    [Symbol.asyncDispose]: () => dispatcher.destroy(),
  };
}
