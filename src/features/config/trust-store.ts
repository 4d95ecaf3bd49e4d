import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

// One record for each file, holding the digest of the text that a person vouched for.
const recordOf = (home: string, file: string) => join(home, 'trust', hash('sha256', file));

export function isTrusted(home: string, file: string, text: string): boolean {
  const record = recordOf(home, file);
  return existsSync(record) && readFileSync(record, 'utf8') === hash('sha256', text);
}

export function grantTrust(home: string, file: string, text: string): void {
  const record = recordOf(home, file);
  mkdirSync(dirname(record), { recursive: true, mode: 0o700 });
  writeFileSync(record, hash('sha256', text), { mode: 0o600 });
}

export function revokeTrust(home: string, file: string): void {
  rmSync(recordOf(home, file), { force: true });
}
