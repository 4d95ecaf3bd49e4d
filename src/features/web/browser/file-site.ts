import { statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { unescape as decode } from 'node:querystring';
import { HeddleError, PageFault, type Workspace } from 'heddle/pack';
import { formatBytes } from '../../../lib/format.ts';
import { DEAD_DOMAIN } from './launch.ts';

/** Workspace files are served from here, because a page at a file: address could read any file. */
export const FILE_SITE = `https://workspace.${DEAD_DOMAIN}`;
/** Stands before the whole path of a file in an added folder. */
const ADDED = '/@added';
const MAX_BYTES = 50_000_000;

/** The real path of a file that a page may be given. A folder stands for its index.html. */
export function readableFile(workspace: Workspace | undefined, path: string): string {
  if (!workspace) throw new HeddleError('no_workspace', 'There is no workspace. Name one with --workspace.');
  const real = workspace.resolve(path, 'read');
  const stats = statSync(real, { throwIfNoEntry: false });
  if (stats?.isDirectory() && !path.endsWith('/index.html')) return readableFile(workspace, `${path}/index.html`);
  if (!stats?.isFile()) throw new PageFault(`There is no file ${workspace.display(real)}.`);
  if (stats.size > MAX_BYTES) throw new PageFault(`${path} is over ${formatBytes(MAX_BYTES)}, too large for a page.`);
  return real;
}

/** A query or a fragment may follow the path. */
export function urlOfFile(workspace: Workspace | undefined, address: string): URL {
  const [, path = address, rest = ''] = /^(.+?\.x?html?)([?#].*)$/is.exec(address) ?? [];
  const real = readableFile(workspace, path);
  const shown = workspace?.display(real) ?? real;
  const encoded = shown.split('/').map(encodeURIComponent).join('/');
  return new URL(`${FILE_SITE}${isAbsolute(shown) ? ADDED : '/'}${encoded}${rest}`);
}

export function pathOfUrl({ pathname }: URL): string {
  const path = decode(pathname);
  return path.startsWith(`${ADDED}/`) ? path.slice(ADDED.length) : `.${path}`;
}

/** An address as the model would write it. */
export const shownAddress = (url: string): string =>
  url.startsWith(`${FILE_SITE}/`) ? decode(url.slice(FILE_SITE.length)).replace(ADDED, '/').slice(1) : url;
