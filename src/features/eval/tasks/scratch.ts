import { cpSync, existsSync, mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Context, findPlace, type Scope } from 'heddle/pack';
import { makeScratchIn, removeScratch } from '../../../lib/scratch.ts';
import { keyOf } from './contents.ts';

/** It cannot be under Heddle's home, which no tool may touch. */
export interface Scratch extends Disposable {
  /** Holds `folder` and nothing else. */
  readonly parent: string;
  readonly folder: string;
}

const prefixFor = ({ home }: Context) => `heddle-trial-${keyOf(home).slice(0, 8)}-`;

/** A new folder with a copy of each source that exists, the later laid over the earlier. */
export function makeScratch(ctx: Context, sources: readonly (string | undefined)[] = []): Scratch {
  const parent = makeScratchIn(tmpdir(), prefixFor(ctx));
  const folder = join(parent, 'work');
  mkdirSync(folder);
  for (const source of sources) if (source && existsSync(source)) cpSync(source, folder, { recursive: true });
  return { parent, folder, [Symbol.dispose]: () => removeScratch(parent) };
}

/** A scope whose workspace is `folder`, and whose sandbox may also read `readable`. */
export const scopeIn = (ctx: Context, folder: string, readable: readonly string[] = []): Scope =>
  ctx.scope({
    place: findPlace(folder, folder),
    settings: [{ values: { sandbox: { read: readable } }, origin: () => 'eval tasks' }],
  });
