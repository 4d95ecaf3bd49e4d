import { formatPrice } from './money.mjs';

export const total = (prices) => formatPrice(prices.reduce((sum, price) => sum + price, 0));
