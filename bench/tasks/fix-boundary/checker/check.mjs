import { callJs, same } from './checking.mjs';

same(
  callJs('age.mjs', ({ isAdult }) => [0, 17, 18, 19, 70].map((age) => isAdult(age))),
  [false, false, true, true, true],
  'isAdult of 0, 17, 18, 19 and 70',
);
