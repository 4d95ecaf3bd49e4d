// Reads web addresses.
import { HeddleError } from 'heddle/pack';
import { meansThisMachine } from '../../lib/loopback.ts';
import { targetOf } from '../../lib/network/address.ts';

export const MAX_ADDRESS_LENGTH = 8000;

/** As in an address bar: `localhost:3000` is http, and `example.com/a` is https. */
function withScheme(text: string): string {
  if (/^[a-z][a-z\d+.-]*:(?!\d+([/?#]|$))/i.test(text) || /^[./]/.test(text)) return text;
  const url = URL.parse(`http://${text}`);
  return `${url && meansThisMachine(targetOf(url).host) ? 'http' : 'https'}://${text}`;
}

/** An address that may be fetched. `from` is the page that redirects to it. */
export function webAddress(text: string, from?: URL): URL {
  const url = from ? URL.parse(text, from.href) : URL.parse(withScheme(text.trim()));
  const refuse = (problem: string, remedy: string) =>
    from
      ? new HeddleError(
          'bad_redirect',
          `${from.host} redirects to an address that ${problem}. Look for another source.`,
        )
      : new HeddleError('invalid_input', `The address ${problem}. ${remedy}`);
  if (!url || url.href.length > MAX_ADDRESS_LENGTH)
    throw refuse('is not valid', 'It should look like https://example.com/page.');
  if (!/^https?:$/.test(url.protocol)) throw refuse('is neither http nor https', 'For a file, use read_file.');
  if (url.username || url.password)
    throw refuse('has a name or password in it', 'Leave them out: fetch sends no credentials.');
  url.hash = '';
  return url;
}
