/** Items in order, in groups that keep within both limits. One that is too large by itself is a group of its own. */
export function* batchesOf<T>(
  items: Iterable<T>,
  { maxItems, maxSize, sizeOf }: { maxItems: number; maxSize: number; sizeOf(item: T): number },
): Generator<T[]> {
  let batch: T[] = [];
  let total = 0;
  for (const item of items) {
    const size = sizeOf(item);
    if (batch.length > 0 && (batch.length === maxItems || total + size > maxSize)) {
      yield batch;
      [batch, total] = [[], 0];
    }
    batch.push(item);
    total += size;
  }
  if (batch.length > 0) yield batch;
}
