import { fmt } from './money.mjs';

export const total = (prices) => fmt(prices.reduce((sum, price) => sum + price, 0));
