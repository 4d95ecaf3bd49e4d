import { Transform } from 'node:stream';

const NEWLINE = 10;
/** How much of each end of a dropped message is searched for its id. */
const EDGE = 200;

/** Clients write the id before the parameters, or after them. */
function idIn(start: string, end: string): string | number | null {
  const id = String.raw`"id"\s*:\s*(\d+|"[\w.:-]*")`;
  const found = new RegExp(`^\\s*\\{[^{[]*?${id}`).exec(start) ?? new RegExp(`${id}[^}\\]]*\\}\\s*$`).exec(end);
  return found?.[1] ? JSON.parse(found[1]) : null;
}

/** Passes on whole lines. The SDK would close the connection at one that is too long, so that one is dropped here. */
export function boundedLines(maxBytes: number, onDropped: (id: string | number | null) => void): Transform {
  let pieces: Buffer[] = [];
  let length = 0;
  let start = '';
  let end = '';
  return new Transform({
    readableObjectMode: true,
    transform(chunk: Buffer, _encoding, done) {
      for (let from = 0; from < chunk.length; ) {
        const to = chunk.indexOf(NEWLINE, from) + 1 || chunk.length;
        const piece = chunk.subarray(from, to);
        from = to;
        length += piece.length;
        start += piece.toString('latin1', 0, EDGE - start.length);
        end = (end + piece.subarray(-EDGE).toString('latin1')).slice(-EDGE);
        if (length > maxBytes) pieces = [];
        else pieces.push(piece);
        if (piece.at(-1) !== NEWLINE) continue;
        if (length > maxBytes) onDropped(idIn(start, end));
        else this.push(Buffer.concat(pieces));
        [pieces, length, start, end] = [[], 0, '', ''];
      }
      done();
    },
  });
}
