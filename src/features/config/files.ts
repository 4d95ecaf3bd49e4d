import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, type Layer, SharedFile } from 'heddle/pack';

export const userFile = (ctx: Context): string => join(ctx.home, 'config.toml');

export const workspaceFile = ({ place }: Context): string | undefined =>
  place.workspace === null ? undefined : join(place.workspace, 'heddle.toml');

const GLANCE_BYTES = 100_000;

/** A glance, with no parser. UTF-16 or an escape could hide the key, so either counts. */
export const maySet = (key: string, ctx: Context): boolean =>
  [userFile(ctx), workspaceFile(ctx)].some((path) => {
    if (!path || !existsSync(path)) return false;
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > GLANCE_BYTES) return true;
    const text = readFileSync(path, 'latin1').replace(/^[ \t]*#[^\0\r\n]*/gm, '');
    return text.includes('\0') || /\\[uUx]/.test(text) || text.split(/\W+/).includes(key);
  });

/** Those that the workspace has. */
export const sharedFiles = (ctx: Context): string[] =>
  ctx.names(SharedFile).flatMap((name) => {
    const path = ctx.place.workspace && join(ctx.place.workspace, name);
    return path && existsSync(path) ? path : [];
  });

export interface SettingsFile extends Layer {
  readonly path: string;
  readonly text: string;
}

/** The user's file, and the workspace's, weakest first. */
export async function readFiles(ctx: Context): Promise<{ user: SettingsFile[]; workspace: SettingsFile[] }> {
  const read = async (path: string | undefined, label: string) =>
    path && existsSync(path) ? [{ path, ...(await (await import('./toml.ts')).readToml(path, label)) }] : [];
  const user = await read(userFile(ctx), userFile(ctx));
  const own = await read(workspaceFile(ctx), 'heddle.toml');
  const shared = await Promise.all(
    sharedFiles(ctx).map(async (path) => (await import('./shared.ts')).readShared(path, [...user, ...own], ctx)),
  );
  return { user, workspace: [...shared.flat(), ...own] };
}

export async function loadFiles(ctx: Context): Promise<Layer[]> {
  const { user, workspace } = await readFiles(ctx);
  const layers: Layer[] = user;
  for (const file of workspace) {
    const trusted = ctx.trust || (await import('./trust-store.ts')).isTrusted(ctx.home, file.path, file.text);
    layers.push({ ...file, untrusted: !trusted });
  }
  return layers;
}
