/** Where a cut does least harm, best first. */
const BOUNDARIES = [/\n\s*\n/g, /[.!?]['")”]?\s+(?=[^\p{Ll}])|[。！？]/gu, /\n/g, /[;,]\s|[，、；]/g, /\s/g];

function cutNear(text: string, start: number, length: number): number {
  const from = start + Math.floor(length * 0.6);
  const window = text.slice(from, start + Math.floor(length * 1.2));
  const ideal = start + length;
  for (const boundary of BOUNDARIES) {
    const cuts = Array.from(window.matchAll(boundary), (match) => from + match.index + match[0].length);
    const [nearest] = cuts.sort((a, b) => Math.abs(a - ideal) - Math.abs(b - ideal));
    if (nearest !== undefined) return nearest;
  }
  return /[\uDC00-\uDFFF]/.test(text.charAt(ideal)) ? ideal + 1 : ideal;
}

/** A long text as even pieces of about `bytes` at most, which join to give it again. */
export function split(text: string, bytes: number): string[] {
  const pieces: string[] = [];
  for (let start = 0; start < text.length; ) {
    const ahead = text.slice(start, start + bytes);
    const most = Math.floor((bytes * ahead.length) / Buffer.byteLength(ahead));
    const left = text.length - start;
    const end = left <= most * 1.2 ? text.length : cutNear(text, start, Math.ceil(left / Math.ceil(left / most)));
    pieces.push(text.slice(start, end));
    start = end;
  }
  return pieces;
}
