import { writeFileSync } from 'node:fs';
import { run, same } from './checking.mjs';

writeFileSync('hidden.txt', 'Pear, pear; PEAR! fig-fig apple\nApple 42 date\n');
const top = (count) => run('python3', ['wordcount.py', 'hidden.txt', count]).stdout.trim().split(/\r?\n/);
same(top('3'), ['pear 3', 'apple 2', 'fig 2'], 'The top three');
same(top('9'), ['pear 3', 'apple 2', 'fig 2', 'date 1'], 'More than there are');
const missing = run('python3', ['wordcount.py', 'absent.txt', '3']);
same(
  [missing.status, missing.stderr !== ''],
  [2, true],
  'The exit code for a missing file, and whether it has a message',
);
