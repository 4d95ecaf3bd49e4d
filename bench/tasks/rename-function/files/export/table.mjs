import * as money from '../money.mjs';

const FORMATTERS = { price: 'fmt' };

export function cell(column, value) {
  const name = FORMATTERS[column];
  return name ? money[name](value) : String(value);
}
