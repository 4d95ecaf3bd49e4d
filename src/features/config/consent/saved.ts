import { appendFileSync, existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, isTable } from 'heddle/pack';
import { readBounded } from '../../../lib/bounded-file.ts';
import { parseJson } from '../../../lib/json.ts';
import type { Rule } from './rules.ts';

interface SavedRule extends Rule {
  readonly workspace: string | null;
  /** Absent from a rule that holds for every session. */
  readonly sessionId?: string;
}

const MAX_MEGABYTES = 100;

const fileOf = (ctx: Context) => join(ctx.home, 'approvals.jsonl');
const asLines = (rules: readonly SavedRule[]) => rules.map((rule) => `${JSON.stringify(rule)}\n`).join('');

export function readSaved(ctx: Context): SavedRule[] {
  if (!existsSync(fileOf(ctx))) return [];
  const rules = readBounded(fileOf(ctx), MAX_MEGABYTES).toString().split('\n').map(parseJson);
  return rules.filter((rule): rule is SavedRule => isTable(rule) && typeof rule.command === 'string');
}

export function save(ctx: Context, rules: readonly SavedRule[]): void {
  mkdirSync(ctx.home, { recursive: true, mode: 0o700 });
  appendFileSync(fileOf(ctx), asLines(rules), { mode: 0o600 });
}

export function keepOnly(ctx: Context, rules: readonly SavedRule[]): void {
  writeFileSync(`${fileOf(ctx)}.new`, asLines(rules), { mode: 0o600 });
  renameSync(`${fileOf(ctx)}.new`, fileOf(ctx));
}
