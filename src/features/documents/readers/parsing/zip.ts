import { inflateRawSync } from 'node:zlib';
import type { DocumentFile } from 'heddle/pack';
import { toBuffer } from '../../../../lib/decode.ts';
import { formatBytes } from '../../../../lib/format.ts';
import { fault } from '../worker/protocol.ts';
import { markupOf } from './text.ts';
import { parseXml, type Xml } from './xml.ts';

interface Entry {
  readonly isEncrypted: boolean;
  readonly isStored: boolean;
  readonly size: number;
  readonly packedSize: number;
  readonly offset: number;
}

const OLE_SIGNATURE = 'd0cf11e0a1b11ae1';
const END = Buffer.from('PK\x05\x06');
const ENTRY = 0x02014b50;
const IN_ZIP64 = 0xffffffff;

const encrypted = () =>
  fault('encrypted', 'It is encrypted. Open it with its password, and save a copy that has none.');

/** An entry's size, packed size and offset. Zip64 moves those that overflow into an extra field. */
function measuresOf(bytes: Buffer, at: number, extra: Buffer): number[] {
  let field = 0;
  while (field + 4 <= extra.length && extra.readUInt16LE(field) !== 1) field += 4 + extra.readUInt16LE(field + 2);
  let moved = 0;
  return [24, 20, 42].map((place) => {
    const value = bytes.readUInt32LE(at + place);
    return value === IN_ZIP64 ? Number(extra.readBigUInt64LE(field + 4 + 8 * moved++)) : value;
  });
}

function directoryOf(bytes: Buffer): Map<string, Entry> {
  const end = bytes.lastIndexOf(END);
  if (end === -1) throw new Error('it is cut short, or is not the kind of file that its name says');
  let at = bytes.readUInt32LE(end + 16);
  if (at === IN_ZIP64) at = Number(bytes.readBigUInt64LE(Number(bytes.readBigUInt64LE(end - 12)) + 48));
  const entries = new Map<string, Entry>();
  while (at + 46 <= end && bytes.readUInt32LE(at) === ENTRY) {
    const nameEnd = at + 46 + bytes.readUInt16LE(at + 28);
    const extraEnd = nameEnd + bytes.readUInt16LE(at + 30);
    const [size = 0, packedSize = 0, offset = 0] = measuresOf(bytes, at, bytes.subarray(nameEnd, extraEnd));
    const name = bytes
      .toString('utf8', at + 46, nameEnd)
      .replaceAll('\\', '/')
      .toLowerCase();
    const isEncrypted = (bytes.readUInt16LE(at + 8) & 1) === 1;
    entries.set(name, { isEncrypted, isStored: bytes.readUInt16LE(at + 10) === 0, size, packedSize, offset });
    at = extraEnd + bytes.readUInt16LE(at + 32);
  }
  return entries;
}

/** A zip file. Zip libraries believe the sizes in its headers, and this counts what really comes out. */
export class Archive {
  readonly #bytes: Buffer;
  readonly #entries: Map<string, Entry>;
  readonly #limit: number;
  #unpacked = 0;

  constructor({ bytes, mostUnpackedBytes }: DocumentFile) {
    this.#bytes = toBuffer(bytes);
    this.#limit = mostUnpackedBytes;
    if (this.#bytes.toString('hex', 0, 8) === OLE_SIGNATURE) {
      // Searching for a string as UTF-16 can spin for ever in a buffer that starts at an odd address.
      if (this.#bytes.includes(Buffer.from('EncryptedPackage', 'utf16le'))) throw encrypted();
      throw fault('unsupported', 'It is in an old Office format, despite its name. Save it again in the current one.');
    }
    this.#entries = directoryOf(this.#bytes);
  }

  bytes(path: string | undefined): Uint8Array | undefined {
    const entry = this.#entries.get(path?.toLowerCase() ?? '');
    return entry && this.#unpack(entry);
  }

  async text(path: string | undefined): Promise<string | undefined> {
    const bytes = this.bytes(path);
    return bytes && markupOf(bytes);
  }

  /** Empty if there is no such part. */
  async xml(path: string | undefined): Promise<Xml> {
    return parseXml(await this.text(path));
  }

  #unpack({ isEncrypted, isStored, size, packedSize, offset }: Entry): Buffer {
    if (isEncrypted) throw encrypted();
    const room = Math.floor(this.#limit - this.#unpacked);
    const problem = `It unpacks to more than the limit of ${formatBytes(this.#limit)}`;
    const tooLarge = () => fault('too_large', `${problem}. Split it, or raise max_unpacked_mb in [readers].`);
    if (size > room) throw tooLarge();
    const start = offset + 30 + this.#bytes.readUInt16LE(offset + 26) + this.#bytes.readUInt16LE(offset + 28);
    let data = this.#bytes.subarray(start, start + packedSize);
    try {
      if (!isStored) data = inflateRawSync(data, { maxOutputLength: room + 1, chunkSize: 65_536 });
    } catch (error) {
      throw error instanceof RangeError ? tooLarge() : error;
    }
    if (data.length > room) throw tooLarge();
    this.#unpacked += data.length;
    return data;
  }
}

/** Where a link in one part of an archive leads. */
export function resolvePart(from: string, link: string): string {
  const { pathname } = new URL(link, `part://archive/${encodeURI(from)}`);
  return decodeURIComponent(pathname.slice(1).replace(/%(?![\da-f]{2})/gi, '%25'));
}
