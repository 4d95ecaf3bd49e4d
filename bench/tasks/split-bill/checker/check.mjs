import { writeFileSync } from 'node:fs';
import { callPython, demand, run, same } from './checking.mjs';

const shares = `[split(100, [1, 1, 1]), split(10, [3, 1, 2]), split(5, [1, 3, 3]), split(-100, [1, 1, 1]), split(2, [1, 1, 1]), [share - 10**18 for share in split(3 * 10**18 + 1, [1, 1, 1])]]`;
same(
  callPython('from split import split', shares),
  [
    [34, 33, 33],
    [5, 2, 3],
    [1, 2, 2],
    [-34, -33, -33],
    [1, 1, 0],
    [1, 0, 0],
  ],
  'The shares',
);
const refusing =
  'from split import split\ntry:\n    split(1, [])\n    refused = False\nexcept ValueError:\n    refused = True';
demand(callPython(refusing, 'refused'), 'No weights must be a ValueError.');
same(run('python3', ['-B', 'test_split.py']).status, 0, 'The exit code of the tests');
writeFileSync('split.py', 'def split(cents, weights):\n    return [cents // len(weights) for _ in weights]\n');
demand(
  run('python3', ['-B', '-X', 'pycache_prefix=/nonexistent', 'test_split.py']).status !== 0,
  'The tests were weakened: they pass when a cent is lost.',
);
