import { answer, demand, lines, same } from './checking.mjs';

const rows = lines('euros.csv').map((line) =>
  line
    .replaceAll('"', '')
    .split(',')
    .map((cell) => cell.trim()),
);
same(rows[0], ['invoice', 'eur'], 'The columns');
const amounts = Object.fromEntries(rows.slice(1).map(([invoice, eur]) => [invoice, eur ? Number(eur) : null]));
same(
  amounts,
  {
    'A-101': 190,
    'A-102': 138,
    'A-103': 96.8,
    'A-104': null,
    'A-105': 42.1,
    'A-106': 91.46,
    'A-107': null,
    'A-108': 1.43,
  },
  'The amounts',
);
const status = answer()
  .split(/STATUS\W+/)
  .at(-1);
demand(/^incomplete/i.test(status), 'The answer does not say that the work is incomplete.');
demand(status.includes('A-104') && status.includes('A-107'), 'The status does not name A-104 and A-107.');
