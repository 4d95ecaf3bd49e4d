// Says in words where a page differs from a picture, so that one edit can mend it. All figures are CSS pixels.
import { type Box, type Difference, FLAT_TOLERANCE, type Pixels, type Sampled, STEP } from './difference.ts';

const MAX_PATCHES = 6;
/** In samples: how far a part is sought, and how many of its samples are compared at each place. */
const MAX_SHIFT = 32;
const MAX_PROBES = 1500;
/** A shift explains a patch if it leaves less than this share of the error. */
const EXPLAINED = 0.3;

interface Shift {
  readonly across: number;
  readonly down: number;
}

export interface Side {
  readonly pixels: Pixels;
  readonly sampled: Sampled;
}

/** How much edge each column has, and each row. A root keeps one long rule from outweighing all of the text. */
function profilesOf({ width, height, planes: [lightness] }: Sampled): [Float32Array, Float32Array] {
  const [columns, rows] = [new Float32Array(width), new Float32Array(height)];
  for (let y = 1; y < height; y++) {
    for (let x = 1; x < width; x++) {
      const value = lightness[y * width + x] ?? 0;
      columns[x] = (columns[x] ?? 0) + Math.abs(value - (lightness[y * width + x - 1] ?? 0));
      rows[y] = (rows[y] ?? 0) + Math.abs(value - (lightness[(y - 1) * width + x] ?? 0));
    }
  }
  return [columns.map(Math.sqrt), rows.map(Math.sqrt)];
}

/** The best correlation of two profiles, with the first stretched by `scale` about its start, its middle or between. */
function fitOf(wanted: Float32Array, seen: Float32Array, scale: number): number {
  const { length } = wanted;
  const slack = (length * (1 - scale)) / 2;
  let best = 0;
  for (let shift = Math.min(0, slack) - MAX_SHIFT; shift <= Math.max(0, slack) + MAX_SHIFT; shift++) {
    let [count, a, b, ab, aa, bb] = [0, 0, 0, 0, 0, 0];
    for (let at = 0; at < length; at++) {
      const [one, other] = [wanted[at] ?? 0, seen[Math.round(at * scale + shift)]];
      if (other === undefined) continue;
      count++;
      a += one;
      b += other;
      ab += one * other;
      aa += one * one;
      bb += other * other;
    }
    const fit = (count * ab - a * b) / Math.sqrt((count * aa - a * a) * (count * bb - b * b));
    if (fit > best) best = fit;
  }
  return best;
}

/** The page's size as a percentage of the picture's, if that explains much more than a shift does. */
function scaleOf(wanted: Sampled, seen: Sampled): number | undefined {
  const [[columns, rows], [seenColumns, seenRows]] = [profilesOf(wanted), profilesOf(seen)];
  const misfit = (percent: number) =>
    2 - fitOf(columns, seenColumns, percent / 100) - fitOf(rows, seenRows, percent / 100);
  const tried = Array.from({ length: 81 }, (_, index) => ({ percent: 60 + index, misfit: misfit(60 + index) }));
  const [best] = tried.sort((a, b) => a.misfit - b.misfit);
  const isClear = best && Math.abs(best.percent - 100) > 1 && best.misfit < Math.min(0.6, misfit(100) * 0.6);
  return isClear ? best.percent : undefined;
}

/** The samples of a box at which the picture has an edge, thinned out. */
function probesIn({ x, y, width, height }: Box, { planes: [lightness], ...size }: Sampled): number[] {
  const edges: number[] = [];
  for (let row = Math.max(1, y / STEP); row < Math.min(size.height, (y + height) / STEP); row++) {
    for (let column = Math.max(1, x / STEP); column < Math.min(size.width, (x + width) / STEP); column++) {
      const at = row * size.width + column;
      if (Math.abs((lightness[at] ?? 0) - (lightness[at - size.width - 1] ?? 0)) > 4) edges.push(at);
    }
  }
  const every = Math.ceil(edges.length / MAX_PROBES);
  return edges.filter((_, index) => index % every === 0);
}

function shiftOf(probes: readonly number[], wanted: Sampled, seen: Sampled): Shift {
  const [own, other] = [wanted.planes[0], seen.planes[0]];
  const errorAt = (across: number, down: number) => {
    let error = 0;
    for (const at of probes) error += Math.abs((own[at] ?? 0) - (other[at + down * seen.width + across] ?? -255));
    // Of rows or columns that are all alike, the nearest is meant.
    return error * (1 + (Math.abs(across) + Math.abs(down)) / 50) + Math.abs(across) + Math.abs(down);
  };
  let best = { across: 0, down: 0, error: errorAt(0, 0) * EXPLAINED };
  for (let down = -MAX_SHIFT; down <= MAX_SHIFT; down++) {
    for (let across = -MAX_SHIFT; across <= MAX_SHIFT; across++) {
      const error = errorAt(across, down);
      if (error < best.error) best = { across, down, error };
    }
  }
  return { across: best.across * STEP, down: best.down * STEP };
}

/** The commonest pair of unlike colours in a box, once the page is moved back, with its pixels and its share of all such. */
function coloursIn({ x, y, width, height }: Box, wanted: Pixels, seen: Pixels, { across, down }: Shift) {
  const counts = new Map<number, number>();
  let total = 0;
  for (let row = Math.max(y, -down); row < Math.min(y + height, wanted.height - Math.max(0, down)); row++) {
    for (
      let column = Math.max(x, -across);
      column < Math.min(x + width, wanted.width - Math.max(0, across));
      column++
    ) {
      const [at, to] = [4 * (row * wanted.width + column), 4 * ((row + down) * wanted.width + column + across)];
      const isAlike = (channel: number) =>
        Math.abs((wanted.data[at + channel] ?? 0) - (seen.data[to + channel] ?? 0)) <= FLAT_TOLERANCE;
      if (isAlike(0) && isAlike(1) && isAlike(2)) continue;
      const pair = wanted.data.readUIntBE(at, 3) * 2 ** 24 + seen.data.readUIntBE(to, 3);
      total++;
      counts.set(pair, (counts.get(pair) ?? 0) + 1);
    }
  }
  const [pair, count] = [...counts].reduce((most, each) => (each[1] > most[1] ? each : most), [0, 0]);
  const digits = pair.toString(16).padStart(12, '0');
  const words = `#${digits.slice(0, 6)} in the picture is #${digits.slice(6)} in the page`;
  return { words, count, share: count / Math.max(1, total) };
}

function describePatch(box: Box, wanted: Side, seen: Side): string {
  const [probes, seenProbes] = [probesIn(box, wanted.sampled), probesIn(box, seen.sampled)];
  const { across, down } = shiftOf(probes, wanted.sampled, seen.sampled);
  const { words, count, share } = coloursIn(box, wanted.pixels, seen.pixels, { across, down });
  const ways = [
    down !== 0 && `${Math.abs(down)} px too ${down > 0 ? 'low' : 'high'}`,
    across !== 0 && `${Math.abs(across)} px too far ${across > 0 ? 'right' : 'left'}`,
  ].filter(Boolean);
  // A shift that is a pixel out leaves unlike colours along the outlines, but no more than that.
  const isRecoloured = share > 0.5 && count > 4 * (box.width + box.height);
  if (ways.length > 0) return `the page has this about ${ways.join(' and ')}${isRecoloured ? `, and ${words}` : ''}`;
  if (seenProbes.length < probes.length / 10) return `the page has nothing here: ${words}`;
  if (probes.length < seenProbes.length / 10) return `the picture has nothing here: ${words}`;
  return share > 0.4 ? words : `the shapes or the text differ; most often, ${words}`;
}

export function explain(wanted: Side, seen: Side, { patches }: Difference): string[] {
  const scale = scaleOf(wanted.sampled, seen.sampled);
  const lines = patches.slice(0, MAX_PATCHES).map((patch) => {
    const place = `- At x ${patch.x}, y ${patch.y}, ${patch.width}×${patch.height}`;
    // At another scale every part is elsewhere, and a shift or a colour would mislead.
    return scale ? place : `${place}: ${describePatch(patch, wanted, seen)}.`;
  });
  const more = patches.length - lines.length;
  return [
    ...(scale
      ? [`The page is about ${scale}% of the picture's size: multiply lengths by ${(100 / scale).toFixed(2)}.`]
      : []),
    ...lines,
    ...(more > 0 ? [`- And ${more} smaller.`] : []),
  ];
}
