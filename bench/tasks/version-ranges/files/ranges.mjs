export function satisfies(version, range) {
  throw new Error('not written yet');
}
