// Workspace files as the browser's pages: their addresses, and which of them a page may be given.
import { statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { unescape as decode } from 'node:querystring';
import { HeddleError, PageError, type Workspace } from 'heddle/pack';
import { formatBytes } from '../../../lib/format.ts';

/** Names under it skip the proxy and are never resolved, so what is sent there goes nowhere. */
export const DEAD_DOMAIN = 'heddle.invalid';
/** Workspace files are served from here, because a page at a file: address could read any file. */
export const FILES_ORIGIN = `https://workspace.${DEAD_DOMAIN}`;
/** Stands before the whole path of a file in an added folder. */
const ADDED = '/@added';
export const MAX_FILE_BYTES = 50_000_000;

/** The real path of a file that a page may be given. A folder stands for its index.html. */
export function readableFile(workspace: Workspace | undefined, path: string): string {
  if (!workspace) throw new HeddleError('no_workspace', 'There is no workspace. Name one with --workspace.');
  const real = workspace.resolve(path, 'read');
  const stats = statSync(real, { throwIfNoEntry: false });
  if (stats?.isDirectory() && !path.endsWith('/index.html')) return readableFile(workspace, `${path}/index.html`);
  if (!stats?.isFile()) throw new PageError(`There is no file ${workspace.display(real)}.`);
  if (stats.size > MAX_FILE_BYTES)
    throw new PageError(`${path} is over ${formatBytes(MAX_FILE_BYTES)}, too large for a page.`);
  return real;
}

/** A query or a fragment may follow the path. */
export function urlOfFile(workspace: Workspace | undefined, address: string): URL {
  const [, path = address, rest = ''] = /^(.+?\.x?html?)([?#].*)$/is.exec(address) ?? [];
  const real = readableFile(workspace, path);
  const shown = workspace?.display(real) ?? real;
  const encoded = shown.split('/').map(encodeURIComponent).join('/');
  return new URL(`${FILES_ORIGIN}${isAbsolute(shown) ? ADDED : '/'}${encoded}${rest}`);
}

export function pathOfUrl({ pathname }: URL): string {
  const path = decode(pathname);
  return path.startsWith(`${ADDED}/`) ? path.slice(ADDED.length) : `.${path}`;
}

/** An address as the model would write it. */
export const shownAddress = (url: string): string =>
  url.startsWith(`${FILES_ORIGIN}/`) ? decode(url.slice(FILES_ORIGIN.length)).replace(ADDED, '/').slice(1) : url;
