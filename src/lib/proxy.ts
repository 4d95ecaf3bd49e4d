import { HeddleError } from './errors.ts';
import { bare, meansThisMachine } from './loopback.ts';

/** An entry covers its subdomains, with or without a leading dot, and may name a port. */
function isExempt({ hostname, port, protocol }: URL, noProxy: string): boolean {
  const own = port || (protocol === 'https:' ? '443' : '80');
  const names = [hostname, `${hostname}:${own}`, bare(hostname)];
  return (noProxy.toLowerCase().match(/[^\s,]+/g) ?? []).some(
    (entry) => entry === '*' || names.some((name) => `.${name}`.endsWith(`.${entry.replace(/^\*?\./, '')}`)),
  );
}

/** The user's proxy for an address, by `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`. Loopback has none: a proxy's is not ours. */
export function proxyFor(url: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const read = (name: string) => env[name.toLowerCase()] || env[name] || '';
  const variable = url.protocol === 'https:' && read('HTTPS_PROXY') ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const value = read(variable);
  const host = url.hostname.replace(/^\[|\]$|\.$/g, '');
  if (!value || meansThisMachine(host) || isExempt(url, read('NO_PROXY'))) return undefined;
  // People often leave the scheme out, and curl takes that as http.
  const proxy = URL.parse(value.includes('://') ? value : `http://${value}`);
  if (proxy) return proxy;
  throw new HeddleError('invalid_config', `${variable} is not a URL. It should look like http://proxy.example:8080.`);
}
