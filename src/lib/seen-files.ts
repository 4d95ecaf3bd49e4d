// How a run's memory holds the content that its model believes a file to have.

export const contentKey = (real: string): string => `file.content:${real}`;

// This guards against accidents, not forgery, and `node:crypto` is slow to load.
export const digestOf = (bytes: Buffer): string =>
  `${bytes.length}:${process.getBuiltinModule('node:zlib').crc32(bytes)}`;
