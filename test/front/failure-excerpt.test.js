import { expect, test } from 'vitest';
import { outputOf } from '../../src/front/conversation/calls.ts';
import { failureExcerpt } from '../../src/lib/failure-excerpt.ts';

test.each([
  [
    'pytest',
    '=== FAILURES ===\n____ test_sum ____\n    def test_sum():\n>       assert add() == 3\nE       assert 2 == 3\n====== short test summary info ======\n=== 1 failed in 0.1s ===',
    ['test_sum', 'E       assert 2 == 3', '1 failed in 0.1s'],
  ],
  [
    'a passing test that speaks of an error',
    '✔ throws TypeError: bad\n✖ adds\n  AssertionError: 2 == 3\n      at a.js:1:1\nDone.',
    ['✖ adds', 'AssertionError: 2 == 3'],
  ],
  [
    'a chained traceback',
    'KeyError: 1\n\nDuring handling of the above exception, another exception occurred:\n\n  File "a.py", line 4, in f\n    raise ValueError("no")\nValueError: no',
    ['File "a.py", line 4, in f', 'ValueError: no'],
  ],
  [
    'go test',
    '--- FAIL: TestSum\n    a_test.go:9: got 2\nFAIL\nexit status 1',
    ['FAIL: TestSum', 'a_test.go:9: got 2'],
  ],
  [
    'mocha',
    '  1 failing\n\n  1) sum()\n       of two\n         adds them:\n     Error: got 2\n      at a.js:1:1',
    ['1) sum() > of two > adds them', 'Error: got 2', '1 failing'],
  ],
  ['output that names no error', '1\n2\n3\n4\n5\n6', ['3', '4', '5', '6']],
])('finds what failed in %s', (_, output, excerpt) => {
  expect(failureExcerpt(output)).toEqual(excerpt);
  expect(failureExcerpt(output.replaceAll('\n', '\r\n'))).toEqual(excerpt);
});

test('a person is told of every file of an edit, without its lines', () => {
  const observation = 'Added a.\nUpdated b.\n1\tEdited c';
  expect(outputOf({ name: 'apply_patch', outcome: 'produced', observation })).toBe('Added a.\nUpdated b.');
});
