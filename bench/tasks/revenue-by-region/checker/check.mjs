import { json, same } from './checking.mjs';

const cents = Object.entries(json('revenue.json') ?? {}).map(([region, sum]) => [region, Math.round(sum * 100)]);
same(Object.fromEntries(cents), { south: 2081007, east: 1408716, north: 1794849 }, 'The sums, in cents');
