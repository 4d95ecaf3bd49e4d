import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Context, Layer } from '../../kernel/index.ts';

export const userFile = (ctx: Context): string => join(ctx.home, 'config.toml');

export const workspaceFile = ({ place }: Context): string | undefined =>
  place.workspace === null ? undefined : join(place.workspace, 'heddle.toml');

export async function loadFiles(ctx: Context): Promise<Layer[]> {
  const layers: Layer[] = [];
  const user = userFile(ctx);
  if (existsSync(user)) layers.push(await (await import('./toml.ts')).readToml(user, user));

  const workspace = workspaceFile(ctx);
  if (workspace && existsSync(workspace)) {
    const file = await (await import('./toml.ts')).readToml(workspace, 'heddle.toml');
    const trusted = ctx.trust || (await import('./trust-store.ts')).isTrusted(ctx.home, workspace, file.text);
    layers.push({ ...file, untrusted: !trusted });
  }
  return layers;
}
