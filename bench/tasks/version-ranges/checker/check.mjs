import { callJs, same } from './checking.mjs';

const wrong = callJs('ranges.mjs', ({ satisfies }) => {
  const cases = [
    ['1.10.0', '>1.9.0', true],
    ['1.2.3', '=1.2.3', true],
    ['1.2.9', '~1.2.3', true],
    ['1.3.0', '~1.2.3', false],
    ['2.0.0', '^1.2.3', false],
    ['0.2.9', '^0.2.3', true],
    ['0.3.0', '^0.2.3', false],
    ['0.0.4', '^0.0.3', false],
    ['3.0.0', '<1.0.0 || >=2.0.0 <=3.0.0', true],
    ['1.5.0', '<1.0.0 || >=2.0.0', false],
    ['9.9.9', '*', true],
    ['1.0.0-rc.1', '*', false],
    ['1.3.0-rc.1', '^1.2.3-rc.1', false],
    ['1.2.3-rc.10', '^1.2.3-rc.9', true],
    ['1.0.0', '>1.0.0-rc.1', true],
    ['1.0.0-a', '>1.0.0-9', true],
    ['1.0.0-a', '<1.0.0-a.1', true],
    ['1.0.0-b', '>=0.1.0 || 1.0.0-a', false],
    ['1.2', '*', 'TypeError'],
    ['1.0.0', '* || >=one', 'TypeError'],
  ];
  return cases.filter(([version, range, expected]) => {
    try {
      return satisfies(version, range) !== expected;
    } catch (error) {
      return !(expected === 'TypeError' && error instanceof TypeError);
    }
  });
});
same(wrong, [], 'The cases that went wrong');
