import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { noticesFor } from '../scripts/notices.js';
import { built } from './support/build.js';
import { put, tempFolder } from './support/world.js';

const ISC = 'Copyright Ada\n\nPermission to use, copy,\nmodify and distribute this software is granted.';

function packageWith(license, files = {}) {
  const folder = tempFolder();
  const manifest = JSON.stringify({ name: 'heron', version: '1.0.0', license });
  for (const [path, text] of Object.entries({ 'package.json': manifest, ...files })) put(join(folder, path), text);
  return folder;
}

test("the bundle's notices hold the whole licence of every package", () => {
  const text = readFileSync(join(built('notices'), 'dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
  const notices = text.split(/\n---\n\n(?=\S+ \d\S* \(.*\)\n)/);
  const names = notices.map((notice) => notice.split(' ')[0]);
  expect(names).toEqual(
    expect.arrayContaining(['commander', '@embedpdf/pdfium', '@xterm/headless', '@pydantic/genai-prices']),
  );
  // Every one of these licences ends by disclaiming warranties, and a pointer to Apache's is not its text.
  const isWhole = (notice) =>
    /\(Apache-2.0\)\n/.test(notice) ? /9\. Accepting Warranty/.test(notice) : /\bas.is\b/i.test(notice);
  expect(names.filter((_, at) => !isWhole(notices[at]))).toEqual([]);
});

test.for([
  ['LICENCE.md', ISC],
  ['COPYING', ISC],
  ['ISC-LICENSE.txt', ISC],
  ['README.md', `# Heron\n\nIt wades.\n\n## License\n\n${ISC}`],
])('a licence is found in %s', ([name, text]) => {
  const notice = noticesFor([packageWith('ISC', { [name]: text })]);
  expect(notice).toContain(ISC);
  expect(notice).not.toContain('It wades.');
});

test.for([{}, { LICENSE: 'See the repository.' }, { 'README.md': '## License\n\nMIT' }])(
  'the build fails for a package with only %j',
  (files) => {
    expect(() => noticesFor([packageWith('MIT', files)])).toThrow('heron is bundled, but comes without the text');
  },
);
