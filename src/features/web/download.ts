import { PassThrough, pipeline, Readable, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import { type Context, HeddleError, Http, type HttpResponse } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { messageOf, systemCode } from '../../lib/errors.ts';
import { GATEWAY_FAULT, Gateway } from './gateway-contract.ts';
import { targetOf } from './host.ts';
import { readUpTo, within } from './limits.ts';
import { offline } from './routes.ts';
import { webSettings } from './settings.ts';
import { credentialsFor, dialProxy, secure, tunnel } from './sockets.ts';
import { webAddress } from './web-address.ts';

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];
const HEADERS = {
  'user-agent': 'Mozilla/5.0 (compatible; Heddle)',
  accept: 'text/html, application/xhtml+xml, text/*;q=0.9, */*;q=0.8',
  'accept-encoding': 'gzip, br',
};

export interface Download {
  /** Where the redirects ended. */
  readonly url: URL;
  readonly status: number;
  readonly contentType: string;
  readonly bytes: Buffer;
}

function throwFault(header: unknown): void {
  const [code, reason] = String(header ?? '').split(' ');
  if (code && reason) throw new HeddleError(code, decodeURIComponent(reason));
}

async function tunnelTo(url: URL, gateway: URL, signal: AbortSignal) {
  const target = targetOf(url);
  const { answer, socket } = await tunnel(gateway, target, signal);
  throwFault(answer.headers[GATEWAY_FAULT]);
  if (!socket) throw new Error(`the gateway answered ${answer.statusCode}`);
  return secure(socket, target.host, signal).catch((error) => {
    const remedy =
      "Check that it speaks https. The user can name a private authority's certificate in NODE_EXTRA_CA_CERTS.";
    throw new HeddleError(
      'insecure',
      `${url.host} gave no trusted connection (${systemCode(error) ?? messageOf(error)}). ${remedy}`,
    );
  });
}

async function get(url: URL, gateway: URL, http: Http, signal: AbortSignal): Promise<HttpResponse> {
  const isPlain = url.protocol === 'http:';
  const socket = await (isPlain ? dialProxy(gateway, signal) : tunnelTo(url, gateway, signal));
  const path = (isPlain ? url.origin : '') + url.pathname + url.search;
  const headers = { host: url.host, ...HEADERS, ...(isPlain && credentialsFor(gateway)) };
  const answer = await http.fetchOver(socket, path, { headers, signal });
  // Inside a tunnel, the header could only be the site's own.
  if (isPlain) throwFault(answer.headers.get(GATEWAY_FAULT));
  return answer;
}

/** The flush lets an empty body pass, which servers often label as compressed. */
function unpackerFor({ headers }: HttpResponse): Transform {
  const coding = headers.get('content-encoding')?.trim().toLowerCase() ?? '';
  if (/^((x-)?gzip|deflate)$/.test(coding)) return zlib.createUnzip({ finishFlush: zlib.constants.Z_SYNC_FLUSH });
  if (coding === 'br') return zlib.createBrotliDecompress({ finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH });
  return new PassThrough();
}

async function bodyOf(answer: HttpResponse, url: URL, mostMb: number): Promise<Buffer> {
  const unpacked = pipeline(Readable.fromWeb(answer.body), unpackerFor(answer), () => {});
  const isFit = !(Number(answer.headers.get('content-length')) > mostMb * 1e6);
  const bytes = isFit ? await readUpTo(unpacked, mostMb * 1e6) : void unpacked.destroy();
  if (bytes) return bytes;
  throw new HeddleError(
    'too_large',
    `What ${url.host} sent is over the limit of ${mostMb} MB. Look for a smaller version, or have the user raise max_mb in [web].`,
  );
}

async function follow(start: URL, mostMb: number, ctx: Context, signal: AbortSignal): Promise<Download> {
  const gateway = await ctx.require(Gateway);
  const { server, ...credentials } = await gateway.proxy();
  const proxy = Object.assign(new URL(server), credentials);
  for (let [url, redirects] = [start, 0]; redirects <= MAX_REDIRECTS; redirects++) {
    // A caller, such as a delegate, may have stricter guards than the run whose gateway this is.
    if (ctx.guards.noNetwork && !gateway.isOwn(url)) throw offline(targetOf(url));
    const answer = await get(url, proxy, await ctx.require(Http), signal);
    const { status, headers } = answer;
    const location = headers.get('location');
    if (!REDIRECTS.includes(status) || !location)
      return { url, status, contentType: headers.get('content-type') ?? '', bytes: await bodyOf(answer, url, mostMb) };
    await answer.body.cancel();
    // A header is read as Latin-1, and servers write UTF-8.
    url = webAddress(Buffer.from(location, 'latin1').toString(), url);
  }
  throw new HeddleError(
    'too_many_redirects',
    `${start.host} redirected more than ${MAX_REDIRECTS} times. It may need cookies, which only the browser keeps.`,
  );
}

/** A GET through the run's gateway, with no cookies and no credentials. */
export async function download(url: URL, ctx: Context): Promise<Download> {
  const { max_mb, max_seconds } = await ctx.settings(webSettings);
  const lateness = `${url.host} did not finish answering in ${max_seconds} s. Try again later, or have the user raise max_seconds in [web].`;
  return within({ seconds: max_seconds, lateness }, ctx.signal, (signal) =>
    follow(url, max_mb, ctx, signal).catch((error) => {
      if (error instanceof HeddleError) throw error;
      const cause = oneLine(messageOf(error), 100);
      throw new HeddleError('unreachable', `The answer from ${url.host} was cut off or damaged (${cause}). Try again.`);
    }),
  );
}
