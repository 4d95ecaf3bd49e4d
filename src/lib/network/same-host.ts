// One address often serves many sites, so a tunnel to an allowed host could be used to ask for another.
import { Transform } from 'node:stream';
import { tryRead } from '../file-system.ts';
import { parseAuthority, type Target } from './address.ts';

const TLS_HANDSHAKE = 22;
const RECORD_HEADER_BYTES = 5;
/** The headers of the record and of the message, the version and the random bytes. */
const HELLO_FIXED_BYTES = 43;
const SERVER_NAME = 0;
const MAX_OPENING_BYTES = 65_536;

/** The server names in a TLS ClientHello. It throws unless the record holds all of the message. */
function serverNames(record: Buffer): string[] {
  let at = HELLO_FIXED_BYTES;
  at += 1 + record.readUInt8(at); // The session.
  at += 2 + record.readUInt16BE(at); // The ciphers.
  at += 1 + record.readUInt8(at); // The compression methods.
  const end = at + 2 + record.readUInt16BE(at);
  if (end > record.length) throw new RangeError('The hello goes on in another record.');
  const names: string[] = [];
  for (at += 2; at < end; at += 4 + record.readUInt16BE(at + 2))
    if (record.readUInt16BE(at) === SERVER_NAME)
      names.push(record.toString('latin1', at + 9, at + 4 + record.readUInt16BE(at + 2)));
  return names;
}

/** Whether a client's first bytes ask for no host but the target's. Undefined until there are enough to tell. */
function asksOnlyFor(opening: Buffer, { host, port }: Target): boolean | undefined {
  const isTarget = (name: string) => parseAuthority(name.trim())?.host === host;
  if (opening[0] === TLS_HANDSHAKE) {
    if (opening.length < RECORD_HEADER_BYTES) return undefined;
    const end = RECORD_HEADER_BYTES + opening.readUInt16BE(3);
    if (opening.length < end) return undefined;
    return tryRead(() => serverNames(opening.subarray(0, end)))?.every(isTarget) ?? false;
  }
  const text = opening.toString('latin1');
  if (port !== 80 && port !== 443 && !/^\S+ \S+ HTTP\//.test(text)) return true;
  const [head, body] = text.trimStart().split(/\r?\n\r?\n/);
  if (head === undefined || body === undefined) return undefined;
  const named = head.matchAll(/^host\s*:(.*)$|^\S+ \w+:\/\/([^\s/]*)/gim);
  return [...named].every(([, inHeader, inAddress]) => isTarget(inHeader ?? inAddress ?? ''));
}

/** Passes on what a client sends through a tunnel, and fails if its TLS hello or first HTTP request names another host. */
export function onlyFor(target: Target): Transform {
  let opening: Buffer | undefined = Buffer.alloc(0);
  return new Transform({
    transform(data: Buffer, _encoding, done) {
      if (!opening) return done(null, data);
      const received = Buffer.concat([opening, data]);
      const isRight = asksOnlyFor(received, target);
      opening = isRight ? undefined : received;
      if (isRight) done(null, received);
      else if (isRight === undefined && received.length < MAX_OPENING_BYTES) done();
      else done(new Error(`A connection to ${target.host} was closed, because it asked for another host.`));
    },
  });
}
