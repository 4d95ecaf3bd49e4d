import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Context, findPlace, type Scope, systemCode } from '../../kernel/index.ts';
import { keyOf } from './contents.ts';

/** It cannot be under Heddle's home, which no tool may touch. */
export interface Scratch extends Disposable {
  /** Holds `folder` and nothing else. */
  readonly parent: string;
  readonly folder: string;
}

const prefixFor = ({ home }: Context) => `heddle-trial-${keyOf(home).slice(0, 8)}-`;

function remove(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // A trial can leave files that resist removal. That must not cost its result.
  }
}

/** Removes the folders of evaluations that were killed. */
export function sweepScratch(ctx: Context): void {
  const prefix = prefixFor(ctx);
  for (const name of readdirSync(tmpdir()).filter((entry) => entry.startsWith(prefix))) {
    try {
      process.kill(Number.parseInt(name.slice(prefix.length), 10), 0);
    } catch (error) {
      if (systemCode(error) === 'ESRCH') remove(join(tmpdir(), name));
    }
  }
}

/** A new folder with a copy of each source that exists, the later laid over the earlier. */
export function makeScratch(ctx: Context, sources: readonly (string | undefined)[] = []): Scratch {
  const parent = realpathSync(mkdtempSync(join(tmpdir(), `${prefixFor(ctx)}${process.pid}-`)));
  const folder = join(parent, 'work');
  mkdirSync(folder);
  for (const source of sources) if (source && existsSync(source)) cpSync(source, folder, { recursive: true });
  return { parent, folder, [Symbol.dispose]: () => remove(parent) };
}

/** A scope whose workspace is `folder`, and whose sandbox may also read `readable`. */
export const scopeIn = (ctx: Context, folder: string, readable: readonly string[] = []): Scope =>
  ctx.scope({
    place: findPlace(folder, folder),
    settings: [{ values: { sandbox: { read: readable } }, origin: () => 'eval tasks' }],
  });
