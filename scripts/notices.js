// The text of dist/THIRD-PARTY-NOTICES.txt.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { root } from './stamps.js';

function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = join(folder, readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry)) ?? 'LICENSE');
  // unpdf keeps the licences of what it has bundled itself here.
  const nested = join(folder, 'dist/licenses');
  const files = [file, ...(existsSync(nested) ? readdirSync(nested).map((entry) => join(nested, entry)) : [])];
  const texts = files.filter(existsSync).map((path) => readFileSync(path, 'utf8').trim());
  return `${name} ${version} (${license})\n\n${texts.join('\n\n')}\n`;
}

/** The licences of the packages in these folders. */
export const noticesFor = (folders) =>
  [...new Set(folders.map((folder) => resolve(root, folder)))].sort().map(noticeOf).join('\n---\n\n');
