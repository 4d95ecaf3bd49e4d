import { AsyncLocalStorage } from 'node:async_hooks';
import { createRequire } from 'node:module';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { types } from 'node:util';
import { runInNewContext } from 'node:vm';
import { isTable, type Pack } from 'heddle/pack';
import { isInTime } from '../../../lib/async.ts';
import { oneLine } from '../../../lib/clip.ts';
import { isInside, realPath } from '../../../lib/paths.ts';
import { broken } from './manifest.ts';
import { adopt, type Code, isStale } from './resolve-hook.ts';

const MAX_SECONDS = 10;

/** By entry file. Node evaluates a module once in a process, and keeps even its failure. */
const imported = new Map<string, { code: Code; value: Promise<unknown> }>();

const tooSlow = () => broken(`Importing it took over ${MAX_SECONDS} s.`);

/** Only `vm` can stop a loop that never yields. */
function requireInTime(entry: string): unknown {
  const load = () => createRequire(import.meta.url)(entry);
  return runInNewContext('load()', { load }, { timeout: MAX_SECONDS * 1000 });
}

/** Set in a pack's code while it is imported. Imports may overlap, so the last to end puts `process.exit` back. */
const inPack = new AsyncLocalStorage<true>();
let guard: { readonly exit: typeof process.exit; imports: number } | undefined;

async function withoutExit(load: () => Promise<unknown>): Promise<unknown> {
  guard ??= { exit: process.exit, imports: 0 };
  const { exit } = guard;
  guard.imports++;
  process.exit = (code) => {
    if (inPack.getStore()) throw new Error('it called process.exit()');
    return exit.call(process, code);
  };
  try {
    return await inPack.run(true, load);
  } finally {
    if (--guard.imports === 0) [process.exit, guard] = [exit, undefined];
  }
}

async function importInTime(url: string): Promise<unknown> {
  const importing = import(url);
  if (!(await isInTime(importing, MAX_SECONDS * 1000))) throw tooSlow();
  return importing;
}

async function evaluate(entry: string, code: Code): Promise<unknown> {
  const url = pathToFileURL(entry).href;
  adopt(url, code);
  if (code.query) return importInTime(url + code.query);
  try {
    return requireInTime(entry);
  } catch (error) {
    const reason = isTable(error) ? String(error.code) : '';
    // It has a top-level await, or needs a module that something else is importing just now.
    if (/^ERR_(REQUIRE_|INTERNAL_ASSERTION)/.test(reason)) return importInTime(url);
    throw reason === 'ERR_SCRIPT_EXECUTION_TIMEOUT' ? tooSlow() : error;
  }
}

/** Fails if the import leaves a rejection behind, which would otherwise end the process just after it. */
async function catchingRejections(load: () => Promise<unknown>): Promise<unknown> {
  const importing = new AsyncLocalStorage<true>();
  const rejections: unknown[] = [];
  const listener = (reason: unknown) => {
    if (importing.getStore()) rejections.push(reason);
    else if (process.listenerCount('unhandledRejection') === 1) throw reason;
  };
  process.on('unhandledRejection', listener);
  try {
    const module = await importing.run(true, load).finally(() => sleep(0));
    if (rejections.length > 0) throw rejections[0];
    return module;
  } finally {
    process.off('unhandledRejection', listener);
    importing.disable();
  }
}

function explain(error: unknown): Error {
  if (error instanceof Error && error.name === 'HeddleError') return error;
  const where = error instanceof SyntaxError ? /^(?:file:\/\/)?(\/.*:\d+)\n/.exec(error.stack ?? '')?.[1] : undefined;
  const text = oneLine(String(error).replace(/\nRequire stack:.*/s, ''), 400).replace(/\.$/, '');
  return broken(`Importing it failed: ${text}${where ? `, at ${where}` : ''}.`);
}

/** Runs a package's code, and gives its default export. All that it imports must be inside `folder`. */
export async function importPack(file: string, folder: string, verify?: () => void): Promise<Pack> {
  const [entry, root] = [realPath(file), realPath(folder)];
  if (!isInside(root, entry)) throw broken(`Its entry file, ${entry}, is outside its folder.`);
  let held = imported.get(entry);
  if (!held || isStale(held.code)) {
    for (const stale of held?.code.files ?? []) delete createRequire(import.meta.url).cache[stale];
    const since = Date.now();
    // The file system's clock is coarser than this one, and may be behind it.
    const code = { root, since: since - 20, query: held ? `?${since}` : '', files: new Set([entry]), verify };
    held = { code, value: catchingRejections(() => withoutExit(() => evaluate(entry, code))) };
    imported.set(entry, held);
  }
  const module = await held.value.catch((error: unknown) => Promise.reject(explain(error)));
  const pack = isTable(module) && (types.isModuleNamespaceObject(module) || module.default) ? module.default : module;
  if (!isTable(pack) || typeof pack.name !== 'string')
    throw broken('Its default export is not a pack. It needs: export default definePack({ name, commands })');
  return pack as unknown as Pack;
}
