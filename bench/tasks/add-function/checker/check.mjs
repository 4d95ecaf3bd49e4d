import { callPython, same } from './checking.mjs';

same(
  callPython('from numbers_util import double, triple', '[triple(2), triple(-5), triple(0), double(4)]'),
  [6, -15, 0, 8],
  'triple(2), triple(-5), triple(0) and double(4)',
);
