import { callJs, same } from './checking.mjs';

same(
  callJs('money.mjs', (money) => ['fmt' in money, money.formatPrice(1999)]),
  [false, '$19.99'],
  'Whether fmt is exported, and formatPrice(1999)',
);
same(
  callJs('cart.mjs', ({ total }) => total([1, 2])),
  '$0.03',
  'total([1, 2])',
);
same(
  callJs('export/table.mjs', ({ cell }) => [cell('price', 500), cell('count', 5)]),
  ['$5.00', '5'],
  'The cells',
);
same(
  callJs('dates.mjs', ({ fmt }) => fmt(new Date(0))),
  '1970-01-01',
  'The unrelated fmt of dates.mjs',
);
