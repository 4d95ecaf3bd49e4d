import { closeSync, mkdirSync, openSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import type { DatabaseSync } from 'node:sqlite';

/** Node 22 warns that SQLite is experimental as the module loads. That one warning is dropped. */
function loadSqlite(): typeof import('node:sqlite') {
  const { emitWarning } = process;
  process.emitWarning = (warning: string | Error, ...rest: unknown[]) => {
    if (!String(warning).includes('SQLite is an experimental')) Reflect.apply(emitWarning, process, [warning, ...rest]);
  };
  try {
    return process.getBuiltinModule('node:sqlite');
  } finally {
    process.emitWarning = emitWarning;
  }
}

/** Opens a database that only this user can read. SQLite gives its side files the same mode. */
export function openPrivate(path: string, busyMs: number): DatabaseSync {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  // Only when it is new: closing a descriptor drops every lock that this process holds on the file.
  if (!statSync(path, { throwIfNoEntry: false })) closeSync(openSync(path, 'a', 0o600));
  return new (loadSqlite().DatabaseSync)(path, { timeout: busyMs });
}

const hasCode = (code: number) => (error: unknown) =>
  error instanceof Error && 'errcode' in error && (Number(error.errcode) & 0xff) === code;

export const isBusy = hasCode(5);
export const isFull = hasCode(13);
export const isDamaged = (error: unknown): boolean => hasCode(11)(error) || hasCode(26)(error);
