interface Quantised {
  readonly bytes: Int8Array;
  /** What each row's bytes must be multiplied by. */
  readonly scales: Float32Array;
}

/** Rounds each row of a matrix to integers from `-top` to `top`. */
export function quantise(values: Float32Array, rows: number, top: number): Quantised {
  const width = values.length / rows;
  const bytes = new Int8Array(values.length);
  const scales = new Float32Array(rows);
  for (let row = 0, start = 0; row < rows; row++, start += width) {
    let largest = 0;
    for (let i = start; i < start + width; i++) largest = Math.max(largest, Math.abs(values[i] as number));
    scales[row] = largest / top;
    const factor = largest && top / largest;
    for (let i = start; i < start + width; i++) bytes[i] = Math.floor((values[i] as number) * factor + 0.5);
  }
  return { bytes, scales };
}

export function transpose(bytes: Int8Array, rows: number): Int8Array {
  const width = bytes.length / rows;
  const result = new Int8Array(bytes.length);
  for (let row = 0; row < rows; row++) {
    for (let i = 0; i < width; i++) result[i * rows + row] = bytes[row * width + i] as number;
  }
  return result;
}
