import { demand, lines, same } from './checking.mjs';

const [, added = '', ...earlier] = lines('CHANGELOG.md').join('\n').split(/^## /m);
demand(added.startsWith('2.3.0'), 'The first section is not 2.3.0.');
same(earlier, ['2.2.0\n### Added\n- Import patterns from CSV (#88)'], 'The earlier sections');
const parts = added
  .split(/^### /m)
  .slice(1)
  .map((part) => [part.split('\n')[0], (part.match(/(?<=^[-*+] .*\w.*\(#)\d+(?=\)\.?$)/gm) ?? []).sort()]);
same(Object.fromEntries(parts), { Added: ['101', '108'], Fixed: ['103', '106'] }, 'The entries');
