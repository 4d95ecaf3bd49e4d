import { json, same } from './checking.mjs';

same(
  json('audit.json'),
  { 1: 'supported', 2: 'contradicted', 3: 'unknown', 4: 'contradicted', 5: 'unknown', 6: 'supported' },
  'audit.json',
);
