import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { isIP } from 'node:net';
import { HeddleError } from '../../kernel/index.ts';
import { bare, isLoopback } from '../../lib/loopback.ts';

const MIN_TOKEN_LENGTH = 16;

export function tokenFrom(given: string | undefined): string {
  const token = given?.trim();
  if (!token) return randomBytes(24).toString('base64url');
  if (token.length >= MIN_TOKEN_LENGTH && /^[!-~]+$/.test(token)) return token;
  throw new HeddleError(
    'invalid_config',
    `HEDDLE_TOKEN must be at least ${MIN_TOKEN_LENGTH} ASCII characters, with no spaces. Unset it to have one generated.`,
  );
}

const digest = (text: string) => createHash('sha256').update(text).digest();

export function checkToken(authorization: string | undefined, token: string): void {
  const [, given] = /^Bearer +(\S+)$/i.exec(authorization ?? '') ?? [];
  if (timingSafeEqual(digest(given ?? ''), digest(token))) return;
  const problem = given ? "That is not this server's token." : 'A token is needed.';
  throw new HeddleError('unauthorized', `${problem} Send the header "Authorization: Bearer TOKEN".`);
}

export interface AllowedOrigins {
  readonly host: string;
  readonly allowHost: readonly string[];
  readonly allowOrigin: readonly string[];
}

/**
 * Keeps other sites' pages out. One that rebinds its own name to this machine still sends that name as Host, which it
 * cannot do with a bare address. The port is not compared, since a tunnel or a container may change it.
 */
export function checkOrigin({ host = '', origin }: { host?: string; origin?: string }, allowed: AllowedOrigins): void {
  const name = bare(host.replace(/:\d+$/, ''));
  const isKnown =
    isLoopback(name) ||
    [allowed.host, ...allowed.allowHost].map(bare).includes(name) ||
    (isIP(name) !== 0 && !isLoopback(bare(allowed.host)));
  if (!isKnown)
    throw new HeddleError('forbidden', `This server is not "${name}". If it should be, start it with --allow-host.`);
  const own = ['http', 'https'].map((scheme) => `${scheme}://${host}`);
  if (origin === undefined || [...own, ...allowed.allowOrigin].some((url) => URL.parse(url)?.origin === origin)) return;
  throw new HeddleError(
    'forbidden',
    `Pages from ${origin} may not use this server. If they should, start it with --allow-origin.`,
  );
}
