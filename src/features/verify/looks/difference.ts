// How far a screenshot is from a picture. This loads sharp, so import it lazily.
//
// A count of unequal pixels cannot tell: text that is hinted differently changes about as many as a missing button,
// and a blank background drowns both. So a pixel differs only if nothing near it in the other picture has its colour,
// and the figure is a share of the content, not of the page.
import sharp from 'sharp';

/** Opaque, with four bytes for each. */
export interface Pixels {
  readonly width: number;
  readonly height: number;
  readonly data: Buffer;
}

export interface Box {
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
}

/** A picture with one sample for `STEP` pixels each way: its lightness, and two planes of colour. */
export interface Sampled {
  readonly width: number;
  readonly height: number;
  readonly planes: readonly [Float32Array, Float32Array, Float32Array];
}

export interface Difference {
  /** The percentage of the content that differs. Content is what has an edge in either picture, or differs. */
  readonly percent: number;
  /** The stretches that differ, the largest first, with how many square pixels of each do. */
  readonly patches: readonly (Box & { readonly area: number })[];
  /** 1 for each sample that differs. */
  readonly mask: Uint8Array;
}

export const STEP = 2;
const BLUR = 1.1;
/** In samples. It is how far a thing may be from its place. */
const REACH = 1;
/** Levels of 255 by which flat colours may differ, as colour profiles and JPEG make them. */
export const FLAT_TOLERANCE = 5;
/** Beside an edge they may also differ by this share of its contrast, as the weight of rendered text does. */
const EDGE_TOLERANCE = 0.45;
/** In samples. The rim is left out, since what is a little out of place leaves it, and an export may draw a frame there. */
const RIM = 3;
const MIN_EDGE = 6;
/** A cell's side in samples, and how many of its samples must differ. */
const CELL = 4;
const MIN_PER_CELL = 3;

export const imageOf = ({ data, width, height }: Pixels) => sharp(data, { raw: { width, height, channels: 4 } });

export async function sample(pixels: Pixels): Promise<Sampled> {
  const [width, height] = [Math.ceil(pixels.width / STEP), Math.ceil(pixels.height / STEP)];
  const data = await imageOf(pixels)
    .resize(width, height, { fit: 'fill', kernel: 'linear' })
    .blur({ sigma: BLUR, precision: 'float', minAmplitude: 0.05 })
    .raw()
    .toBuffer();
  const plane = (red: number, green: number, blue: number) => {
    const values = new Float32Array(width * height);
    for (let at = 0; at < values.length; at++)
      values[at] = red * (data[4 * at] ?? 0) + green * (data[4 * at + 1] ?? 0) + blue * (data[4 * at + 2] ?? 0);
    return values;
  };
  // YCbCr. Red lies between black and white in each of R, G and B, but not in these.
  return {
    width,
    height,
    planes: [plane(0.299, 0.587, 0.114), plane(-0.169, -0.331, 0.5), plane(0.5, -0.419, -0.081)],
  };
}

/** Marks the samples of `one` that nothing near them in `other` accounts for, and those where `other` has an edge. */
function markStrays(one: Sampled, other: Sampled, strays: Uint8Array, edges: Uint8Array): void {
  const { width, height } = one;
  for (const index of [0, 1, 2] as const) {
    const [own, near] = [one.planes[index], other.planes[index]];
    for (let y = RIM; y < height - RIM; y++) {
      for (let x = RIM; x < width - RIM; x++) {
        let [low, high] = [Infinity, -Infinity];
        for (let row = y - REACH; row <= y + REACH; row++) {
          for (let column = x - REACH; column <= x + REACH; column++) {
            const value = near[row * width + column] ?? 0;
            if (value < low) low = value;
            if (value > high) high = value;
          }
        }
        const value = own[y * width + x] ?? 0;
        const slack = FLAT_TOLERANCE + EDGE_TOLERANCE * (high - low);
        if (value < low - slack || value > high + slack) strays[y * width + x] = 1;
        if (high - low > MIN_EDGE) edges[y * width + x] = 1;
      }
    }
  }
}

/** The cells in which enough samples are marked, each as its index in rows of `columns`. */
function cellsOf(marks: Uint8Array, width: number, columns: number): Set<number> {
  const counts = new Map<number, number>();
  for (let at = 0; at < marks.length; at++) {
    if (!marks[at]) continue;
    const cell = Math.floor(at / width / CELL) * columns + Math.floor((at % width) / CELL);
    counts.set(cell, (counts.get(cell) ?? 0) + 1);
  }
  return new Set([...counts].flatMap(([cell, count]) => (count >= MIN_PER_CELL ? cell : [])));
}

/** Cells with at most one between them are one patch, so that a line of words is. */
function patchesOf(cells: ReadonlySet<number>, columns: number): Difference['patches'] {
  const left = new Set(cells);
  const side = CELL * STEP;
  const patches: Difference['patches'][number][] = [];
  for (const first of left) {
    const members = [first];
    left.delete(first);
    let [x, y, right, bottom] = [Infinity, Infinity, 0, 0];
    for (const cell of members) {
      const [column, row] = [cell % columns, Math.floor(cell / columns)];
      [x, y] = [Math.min(x, column), Math.min(y, row)];
      [right, bottom] = [Math.max(right, column + 1), Math.max(bottom, row + 1)];
      for (let down = -2; down <= 2; down++)
        for (let across = -2; across <= 2; across++)
          if (left.delete(cell + down * columns + across)) members.push(cell + down * columns + across);
    }
    const box = { x: x * side, y: y * side, width: (right - x) * side, height: (bottom - y) * side };
    patches.push({ ...box, area: members.length * side * side });
  }
  return patches.sort((a, b) => b.area - a.area);
}

/** Both are of one size. */
export function measure(wanted: Sampled, seen: Sampled): Difference {
  const { width, height } = wanted;
  const [mask, edges] = [new Uint8Array(width * height), new Uint8Array(width * height)];
  markStrays(wanted, seen, mask, edges);
  markStrays(seen, wanted, mask, edges);
  // Two spare columns keep a patch from wrapping round to the next row.
  const columns = Math.ceil(width / CELL) + 2;
  const differing = cellsOf(mask, width, columns);
  const content = new Set([...cellsOf(edges, width, columns), ...differing]);
  const percent = Math.ceil((1000 * differing.size) / Math.max(1, content.size)) / 10;
  return { percent, patches: patchesOf(differing, columns), mask };
}

/** The share of a screenshot's edges that are still there, and the same, once its images are hidden. */
export function shareKept(whole: Sampled, bare: Sampled): number {
  const [lightness, bareLightness] = [whole.planes[0], bare.planes[0]];
  const slope = (values: Float32Array, at: number) => (values[at] ?? 0) - (values[at - whole.width - 1] ?? 0);
  let [edges, kept] = [0, 0];
  for (let at = whole.width + 1; at < lightness.length; at++) {
    const edge = slope(lightness, at);
    if (Math.abs(edge) <= MIN_EDGE || at % whole.width === 0) continue;
    edges++;
    if (Math.abs(slope(bareLightness, at) - edge) < Math.abs(edge) / 5) kept++;
  }
  return edges === 0 ? 1 : kept / edges;
}

/** Both pictures, faded and laid over each other, with what differs in red. */
export function drawDifference(wanted: Pixels, seen: Pixels, { mask }: Difference): Promise<Buffer> {
  const { width, height } = wanted;
  const data = Buffer.alloc(width * height * 4, 255);
  const across = Math.ceil(width / STEP);
  for (let at = 0; at < width * height; at++) {
    const grey = ((wanted.data[4 * at + 1] ?? 0) + (seen.data[4 * at + 1] ?? 0)) / 2;
    const differs = mask[Math.floor(at / width / STEP) * across + Math.floor((at % width) / STEP)];
    data[4 * at] = differs ? 150 + grey * 0.4 : 180 + grey * 0.29;
    data[4 * at + 1] = data[4 * at + 2] = differs ? grey * 0.25 : 180 + grey * 0.29;
  }
  return imageOf({ width, height, data }).removeAlpha().png().toBuffer();
}
