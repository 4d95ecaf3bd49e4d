import { type Duplex, PassThrough, pipeline, Readable, type Transform } from 'node:stream';
import zlib from 'node:zlib';
import { type Context, HeddleError, Http, type HttpResponse } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { messageOf, systemCode } from '../../lib/errors.ts';
import { targetOf } from '../../lib/network/address.ts';
import { noHttpAnswer, proxyWantsCredentials, requestOver, secure } from '../../lib/network/sockets.ts';
import { webAddress } from './address.ts';
import { BARRED, offline } from './gateway/gateway.ts';
import { webGateway } from './gateway/index.ts';
import { readUpTo, within } from './limits.ts';
import { webSettings } from './settings.ts';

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

/** `earlier` are the addresses that have redirected to this one. */
async function get(url: URL, earlier: readonly URL[], ctx: Context, signal: AbortSignal): Promise<HttpResponse> {
  const [gateway, http] = await Promise.all([ctx.require(webGateway), ctx.require(Http)]);
  const [target, isSecure] = [targetOf(url), url.protocol === 'https:'];
  // A caller, such as a delegate, may have stricter guards than the run whose gateway this is.
  if (ctx.guards.noNetwork && !gateway.isOwn(url)) throw offline(target);
  const route = await gateway.connect(target, isSecure, signal, () => {
    if (ctx.guards.noNetwork) return BARRED.offline;
    return earlier.every((each) => gateway.isOwn(each)) ? undefined : BARRED.fromOutside;
  });
  const { path, headers } = requestOver(route, url);
  const send = (socket: Duplex) => http.fetchOver(socket, path, { headers: { ...headers, ...HEADERS }, signal });
  if (isSecure) {
    const socket = await secure(route.socket, target.host, signal).catch((error) => {
      const problem = `${url.host} gave no trusted connection (${systemCode(error) ?? messageOf(error)})`;
      const remedy = "The user can name a private authority's certificate in NODE_EXTRA_CA_CERTS.";
      throw new HeddleError('insecure', `${problem}. Check that it speaks https. ${remedy}`);
    });
    return send(socket);
  }
  const answer = await send(route.socket).catch((error) => {
    throw noHttpAnswer(url, systemCode(error) ?? oneLine(messageOf(error), 100));
  });
  if (answer.status !== 407) return answer;
  await answer.body.cancel();
  throw proxyWantsCredentials(url);
}

/** The flush lets an empty body pass, which servers often label as compressed. */
function unpackerFor({ headers }: HttpResponse): Transform {
  const coding = headers.get('content-encoding')?.trim().toLowerCase() ?? '';
  if (/^((x-)?gzip|deflate)$/.test(coding)) return zlib.createUnzip({ finishFlush: zlib.constants.Z_SYNC_FLUSH });
  if (coding === 'br') return zlib.createBrotliDecompress({ finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH });
  return new PassThrough();
}

async function bodyOf(answer: HttpResponse, url: URL, maxMb: number): Promise<Buffer> {
  const unpacked = pipeline(Readable.fromWeb(answer.body), unpackerFor(answer), () => {});
  const mayFit = !(Number(answer.headers.get('content-length')) > maxMb * 1e6);
  const bytes = mayFit ? await readUpTo(unpacked, maxMb * 1e6) : void unpacked.destroy();
  if (bytes) return bytes;
  throw new HeddleError(
    'too_large',
    `What ${url.host} sent is over the limit of ${maxMb} MB. Look for a smaller version, or have the user raise max_mb in [web].`,
  );
}

async function follow(start: URL, maxMb: number, ctx: Context, signal: AbortSignal): Promise<Download> {
  const earlier: URL[] = [];
  for (let url = start; earlier.length <= MAX_REDIRECTS; ) {
    const answer = await get(url, earlier, ctx, signal);
    earlier.push(url);
    const { status, headers } = answer;
    const location = headers.get('location');
    if (!REDIRECTS.includes(status) || !location)
      return { url, status, contentType: headers.get('content-type') ?? '', bytes: await bodyOf(answer, url, maxMb) };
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
  const tooSlow = `${url.host} did not finish answering in ${max_seconds} s. Try again later, or have the user raise max_seconds in [web].`;
  return within({ seconds: max_seconds, tooSlow }, ctx.signal, (signal) =>
    follow(url, max_mb, ctx, signal).catch((error) => {
      if (error instanceof HeddleError) throw error;
      const cause = oneLine(messageOf(error), 100);
      throw new HeddleError('unreachable', `The answer from ${url.host} was cut off or damaged (${cause}). Try again.`);
    }),
  );
}
