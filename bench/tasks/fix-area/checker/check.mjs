import { callPython, same } from './checking.mjs';

same(
  callPython('from shapes import area, perimeter', '[area(3, 4), area(5, 7), area(0, 9), perimeter(2, 5)]'),
  [12, 35, 0, 14],
  'area(3, 4), area(5, 7), area(0, 9) and perimeter(2, 5)',
);
