// The text of dist/THIRD-PARTY-NOTICES.txt: the whole licence of every package whose code or data is in dist/.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { root } from './stamps.js';

/** Words from the terms of MIT, ISC, BSD, Apache, Blue Oak and Unlicense, which a mere mention of one lacks. */
const TERMS = new RegExp(
  [
    'permission is hereby granted',
    'permission to use, copy, modify',
    'redistribution and use in source',
    'terms and conditions for use, reproduction',
    'each contributor licenses you',
    'anyone is free to copy, modify',
  ]
    .join('|')
    .replaceAll(' ', '\\s+'),
  'i',
);

const PI = 'Copyright (c) 2025 Mario Zechner';

/** MIT asks for these lines, which such a package has only in its repository. */
const COPYRIGHTS = {
  '@earendil-works/pi-ai': PI,
  '@earendil-works/pi-tui': PI,
  '@xterm/headless': `Copyright (c) 2017-2019, The xterm.js authors (https://github.com/xtermjs/xterm.js)
Copyright (c) 2014-2016, SourceLair Private Company (https://www.sourcelair.com)
Copyright (c) 2012-2013, Christopher Jeffrey (https://github.com/chjj/)`,
};

const read = (path) => readFileSync(path, 'utf8').trim();

const textsIn = (folder, name) =>
  (existsSync(folder) ? readdirSync(folder).sort() : [])
    .filter((entry) => name.test(entry) && statSync(join(folder, entry)).isFile())
    .map((entry) => read(join(folder, entry)));

/** For a package whose licence files lack the terms: the end of its README, or else the licence's standard text. */
function termsElsewhere(folder, { name, license }) {
  const [readme = ''] = textsIn(folder, /^readme/i);
  const section = /^#* *licen[cs]e\b.*/ims.exec(readme)?.[0] ?? '';
  if (TERMS.test(section)) return section;
  const standard = () => read(join(root, `scripts/licenses/${license}.txt`));
  if (license === 'Apache-2.0') return standard();
  if (license === 'MIT' && name in COPYRIGHTS) return `${COPYRIGHTS[name]}\n\n${standard()}`;
  throw new Error(
    `${name} is bundled, but comes without the text of its licence (${license}). Add it in scripts/notices.js.`,
  );
}

function noticeOf(folder) {
  const manifest = JSON.parse(read(join(folder, 'package.json')));
  const own = textsIn(folder, /licen[cs]e|^copying|^notice/i);
  if (!own.some((text) => TERMS.test(text))) own.push(termsElsewhere(folder, manifest));
  return `${manifest.name} ${manifest.version} (${manifest.license})\n\n${own.join('\n\n')}\n`;
}

/** The notices of the packages in these folders. Throws if the text of a licence cannot be found. */
export const noticesFor = (folders) =>
  [...new Set(folders.map((folder) => resolve(root, folder)))].sort().map(noticeOf).join('\n---\n\n');
