// How a session remembers the content that the model believes a file to have.

export const contentKey = (real: string): string => `file.content:${real}`;

// This guards against accidents, not forgery, and `node:crypto` is slow to load.
export const digest = (bytes: Buffer): string => `${bytes.length}:${process.getBuiltinModule('node:zlib').crc32(bytes)}`;
